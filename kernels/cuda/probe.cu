#include "cuda/launch.cuh"

namespace pliant::kernels::cuda {
namespace {

/// Compiled for the same architectures as every other kernel, so it loads where they do.
__global__ void probe() {}

}  // namespace

cudaError_t load_a_kernel() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(probe));
}

}  // namespace pliant::kernels::cuda
