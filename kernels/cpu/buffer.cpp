#include "cpu/buffer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace pliant::kernels::cpu {

Buffer::Buffer(std::size_t size) : size_(size) {
  constexpr std::size_t kCacheLine = 64;
  constexpr std::size_t kHugePage = std::size_t{2} << 20U;
  const std::size_t bytes = std::max(size * sizeof(float), kCacheLine);
  void* memory = nullptr;
  if (posix_memalign(&memory, bytes < kHugePage ? kCacheLine : kHugePage, bytes) != 0) throw std::bad_alloc();
  data_.reset(static_cast<float*>(memory));
#ifdef MADV_HUGEPAGE
  if (bytes >= kHugePage) madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
  clear();
}

void Buffer::clear() { std::fill_n(data(), size_, 0.0F); }

}  // namespace pliant::kernels::cpu
