#pragma once

#include <cmath>
#include <cstring>
#include <memory>
#include <tuple>
#include <type_traits>

#include "cuda/runtime.hpp"
#include "emulator/emulator.hpp"

// What nvcc gives device code, for kernels/cuda/launch.cuh under an ordinary compiler.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,bugprone-macro-parentheses)

#undef __launch_bounds__
#define __launch_bounds__(...)
#undef __maxnreg__
#define __maxnreg__(...)
#define PLIANT_UNROLL
#define PLIANT_NO_UNROLL
#define PLIANT_SHARED(Type, name)   \
  static const char name##_key = 0; \
  Type& name = *static_cast<Type*>(::emulator::shared_memory(&name##_key, sizeof(Type)))

inline constexpr const uint3& threadIdx = emulator::builtins.thread;
inline constexpr const uint3& blockIdx = emulator::builtins.block;
inline constexpr const dim3& blockDim = emulator::builtins.block_size;
inline constexpr const dim3& gridDim = emulator::builtins.grid_size;

inline void __syncthreads(unsigned line = __builtin_LINE()) { emulator::block_barrier(line); }
inline void __syncwarp(unsigned mask = ~0U) { emulator::warp_barrier(mask); }
inline unsigned __ballot_sync(unsigned mask, bool predicate) {
  return emulator::warp_ballot(mask, predicate);
}

template <class T>
T __shfl_sync(unsigned mask, T value, unsigned source_lane) {
  static_assert(sizeof(T) <= sizeof(std::uint64_t));
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  bits = emulator::warp_shuffle(mask, bits, source_lane % 32);
  std::memcpy(&value, &bits, sizeof(T));
  return value;
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned distance) {
  const unsigned lane = emulator::lane();
  return __shfl_sync(mask, value, lane + distance < 32 ? lane + distance : lane);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, unsigned lanes) {
  return __shfl_sync(mask, value, emulator::lane() ^ lanes);
}

inline unsigned __popc(unsigned bits) { return static_cast<unsigned>(__builtin_popcount(bits)); }

// Integers only: adding floats with atomics does not repeat.
inline int atomicAdd(int* address, int value) {
  return static_cast<int>(emulator::atomic_add(address, static_cast<unsigned>(value)));
}
inline unsigned atomicExch(unsigned* address, unsigned value) {
  return emulator::atomic_exchange(address, value);
}
inline int atomicOr(int* address, int value) {
  return static_cast<int>(emulator::atomic_or(address, static_cast<unsigned>(value)));
}

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,bugprone-macro-parentheses)

namespace pliant::kernels::cuda {

template <class T>
T* dynamic_shared() {
  return static_cast<T*>(emulator::shared_memory(nullptr, 0));
}

template <class... Params, class... Args>
emulator::Kernel bound(void (*kernel)(Params...), dim3 grid, dim3 block, std::size_t shared_bytes,
                       Args&&... args) {
  static_assert((std::is_trivially_copyable_v<Params> && ...), "a kernel's parameters are copied as bytes");
  struct Call {
    void (*kernel)(Params...);
    std::tuple<Params...> parameters;
  };
  const auto thread = [](const void* parameters) {
    const Call& call = *static_cast<const Call*>(parameters);
    std::apply(call.kernel, call.parameters);
  };
  auto call = std::make_shared<const Call>(Call{kernel, std::tuple<Params...>(std::forward<Args>(args)...)});
  return {grid,
          block,
          shared_bytes,
          thread,
          std::move(call),
          sizeof(Call),
          reinterpret_cast<const void*>(kernel)};
}

template <class... Params, class... Args>
void launch(void (*kernel)(Params...), dim3 grid, dim3 block, std::size_t shared_bytes, const Stream& stream,
            Args&&... args) {
  emulator::enqueue_kernel(stream.get(),
                           bound(kernel, grid, block, shared_bytes, std::forward<Args>(args)...));
  check(cudaGetLastError(), "a kernel launch");
}

/// The emulator's `cudaGraphAddKernelNode` takes a `Kernel` for the function.
template <class... Params>
void launch(void (*kernel)(Params...), dim3 grid, dim3 block, std::size_t shared_bytes, Graph& graph,
            std::type_identity_t<Params>... args) {
  emulator::Kernel node = bound(kernel, grid, block, shared_bytes, args...);
  graph.append({&node, grid, block, static_cast<unsigned>(shared_bytes), nullptr, nullptr});
}

}  // namespace pliant::kernels::cuda
