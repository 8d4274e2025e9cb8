#include <thrust/system_error.h>

#include <utility>

#include "emulator/emulator.hpp"

namespace emulator {

void enqueue_thrust_call(cudaStream_t stream, std::function<void()> call) {
  enqueue_library_call(stream, std::move(call));
  if (const cudaError_t status = cudaGetLastError(); status != cudaSuccess) {
    throw thrust::system_error(status, thrust::generic_category(), "parallel_for failed");
  }
}

}  // namespace emulator
