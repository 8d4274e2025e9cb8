#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "cuda/runtime.hpp"

// The only way that kernels are launched and shared memory is declared, which is what lets the emulator in
// tests/emulator/ run the same files.

#ifdef __CUDACC__

/// Declares `name` as a block's shared `Type`, uninitialised.
#define PLIANT_SHARED(Type, name) __shared__ Type name
#define PLIANT_UNROLL _Pragma("unroll")
#define PLIANT_NO_UNROLL _Pragma("unroll 1")

namespace pliant::kernels::cuda {

template <class T>
__device__ T* dynamic_shared() {
  extern __shared__ __align__(16) unsigned char bytes[];
  return reinterpret_cast<T*>(bytes);
}

template <class... Params, class... Args>
void launch(void (*kernel)(Params...), dim3 grid, dim3 block, std::size_t shared_bytes, const Stream& stream,
            Args&&... args) {
  kernel<<<grid, block, shared_bytes, stream.get()>>>(std::forward<Args>(args)...);
  check(cudaGetLastError(), "a kernel launch");
}

template <class... Params>
void launch(void (*kernel)(Params...), dim3 grid, dim3 block, std::size_t shared_bytes, Graph& graph,
            std::type_identity_t<Params>... args) {
  std::array<void*, sizeof...(Params)> addresses{&args...};
  graph.append({reinterpret_cast<void*>(kernel), grid, block, static_cast<unsigned>(shared_bytes),
                addresses.data(), nullptr});
}

}  // namespace pliant::kernels::cuda

#else
#include "emulator/device_code.hpp"
#endif

namespace pliant::kernels::cuda {

inline constexpr unsigned kWarp = 32;
inline constexpr unsigned kBlock = 256;

constexpr unsigned blocks_for(std::size_t items, std::size_t per_block) {
  return static_cast<unsigned>((items + per_block - 1) / per_block);
}

/// A thread for each of `threads` items, of which there may be none. `queue` is a stream or a graph.
template <class... Params, class Queue, class... Args>
void launch_flat(void (*kernel)(Params...), std::size_t threads, Queue& queue, Args&&... args) {
  if (threads > 0) {
    launch(kernel, blocks_for(threads, kBlock), kBlock, 0, queue, std::forward<Args>(args)...);
  }
}

__device__ inline std::size_t flat_thread() { return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; }

}  // namespace pliant::kernels::cuda
