#pragma once

#include <cstdlib>
#include <new>
#include <vector>

#include "cpu/buffer.hpp"

namespace pliant::kernels {

/// Takes its memory from `cpu::allocate`, and leaves new plain values unset for whichever thread fills them.
template <class T>
struct LargeAllocator {
  using value_type = T;

  LargeAllocator() = default;
  template <class Other>
  explicit LargeAllocator(const LargeAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(cpu::allocate(count * sizeof(T))); }
  void deallocate(T* values, std::size_t /*count*/) { std::free(values); }
  void construct(T* place) { new (place) T; }
  friend bool operator==(const LargeAllocator&, const LargeAllocator&) = default;
};

template <class T>
using LargeVector = std::vector<T, LargeAllocator<T>>;

}  // namespace pliant::kernels
