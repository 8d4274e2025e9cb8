#include "cpu/buffer.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace pliant::kernels::cpu {

void* allocate(std::size_t bytes) {
  constexpr std::size_t kCacheLine = 64;
  constexpr std::size_t kHugePage = std::size_t{2} << 20U;
  void* memory = nullptr;
  if (posix_memalign(&memory, bytes < kHugePage ? kCacheLine : kHugePage, std::max(bytes, kCacheLine)) != 0) {
    throw std::bad_alloc();
  }
#ifdef MADV_HUGEPAGE
  if (bytes >= kHugePage) madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
  return memory;
}

void return_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

Buffer::Buffer(std::size_t size) : data_(static_cast<float*>(allocate(size * sizeof(float)))), size_(size) {
  clear();
}

void Buffer::clear() { std::fill_n(data(), size_, 0.0F); }

}  // namespace pliant::kernels::cpu
