#pragma once

#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/system/detail/bad_alloc.h>
#include <thrust/system_error.h>

#include <cstddef>

#include "cuda/launch.cuh"

namespace pliant::kernels::cuda {

/// Queues `call(policy)` on the stream. The emulator runs it later, on Thrust's serial backend, so `call`
/// must capture by value. Throws what `check` does.
template <class Call>
void with_thrust(const Stream& stream, Call call) {
  try {
#ifdef __CUDACC__
    call(thrust::cuda::par_nosync.on(stream.get()));
#else
    emulator::enqueue_thrust_call(stream.get(), [call] { call(thrust::device); });
#endif
  } catch (const thrust::system_error& error) {
    check(static_cast<cudaError_t>(error.code().value()), "a Thrust call");
  } catch (const thrust::system::detail::bad_alloc&) {
    // Thrust's own kind, for its scratch memory on the device.
    check(cudaErrorMemoryAllocation, "a Thrust call");
  }
}

template <class Function>
void for_each_index(std::size_t count, const Stream& stream, Function function) {
  with_thrust(stream, [=](const auto& policy) {
    thrust::for_each_n(policy, thrust::counting_iterator<std::size_t>(0), count, function);
  });
}

}  // namespace pliant::kernels::cuda
