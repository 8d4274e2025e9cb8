#include "emulator/memory.hpp"

#include <fmt/core.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <new>

namespace emulator {
namespace {

/// What cudaMalloc promises.
constexpr std::size_t kAlignment = 256;
/// All bits set is a NaN as a float or a double, and far out of range as an index.
constexpr char kPoison = '\xFF';

std::size_t page_size() { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }
std::size_t round_up(std::size_t size, std::size_t step) { return (size + step - 1) / step * step; }

/// By address; never destroyed, since a static object may free device memory at exit.
std::map<const void*, std::unique_ptr<Region>>& regions() {
  static auto* const all = new std::map<const void*, std::unique_ptr<Region>>();
  return *all;
}

__attribute__((no_sanitize("address"))) bool is_poison(const volatile char* first, const volatile char* end) {
  for (; first != end; ++first) {
    if (*first != kPoison) return false;
  }
  return true;
}

}  // namespace

bool race_check = false;  // NOLINT(*-non-const-global-variables)

Region::Region(std::size_t size, int device)
    : mapped_(round_up(round_up(size, kAlignment) + kAlignment, page_size()) + 2 * page_size()),
      size_(size),
      device_(device) {
  void* const mapping = ::mmap(nullptr, mapped_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  mapping_ = static_cast<char*>(mapping);
  data_ = mapping_ + mapped_ - page_size() - round_up(size, kAlignment);
  set_open(true);
  std::memset(data_ - kAlignment, kPoison, kAlignment + round_up(size, kAlignment));
  poison();
  ASAN_POISON_MEMORY_REGION(mapping_, mapped_);
  ASAN_UNPOISON_MEMORY_REGION(data_, size_);
}

Region::~Region() {
  ASAN_UNPOISON_MEMORY_REGION(mapping_, mapped_);
  ::munmap(mapping_, mapped_);
}

bool Region::holds(const void* address, std::size_t bytes) const {
  const auto offset = reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(data_);
  return offset <= size_ && bytes <= size_ - offset;
}

bool Region::surrounds(const void* address) const {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(mapping_) < mapped_;
}

void Region::set_open(bool open) const {
  ::mprotect(mapping_ + page_size(), mapped_ - 2 * page_size(), open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

void Region::poison() {
  std::memset(data_, kPoison, size_);
  if (!race_check) return;
  shadows_.assign((size_ + 3) / 4, {});
  written_.assign(shadows_.size(), false);
}

bool Region::canaries_intact() const {
  return is_poison(data_ - kAlignment, data_) &&
         is_poison(data_ + size_, data_ + round_up(size_, kAlignment));
}

void Region::mark_written(const void* address, std::size_t bytes) {
  if (race_check) {
    std::fill_n(written_.begin() + static_cast<std::ptrdiff_t>(word(address)), (bytes + 3) / 4, true);
  }
}

bool Region::is_written(const void* address, std::size_t bytes) const {
  for (std::size_t w = 0; race_check && w < (bytes + 3) / 4; ++w) {
    if (!written_[word(address) + w]) return false;
  }
  return true;
}

void* heap::allocate(std::size_t size, int device) {
  auto region = std::make_unique<Region>(size, device);
  region->set_open(false);
  void* const address = region->data();
  regions()[address] = std::move(region);
  return address;
}

bool heap::release(void* address) { return regions().erase(address) > 0; }

Region* heap::find(const void* address) {
  const auto after = regions().upper_bound(address);
  if (after != regions().begin() && std::prev(after)->second->surrounds(address)) {
    return std::prev(after)->second.get();
  }
  return after != regions().end() && after->second->surrounds(address) ? after->second.get() : nullptr;
}

Region& heap::require(const void* address, std::size_t bytes, const char* what) {
  Region* const region = find(address);
  if (region == nullptr) throw Fault(fmt::format("{} is a host pointer, or freed device memory", what));
  if (!region->holds(address, bytes)) {
    throw Fault(fmt::format("{} overruns its allocation of {} bytes", what, region->size()));
  }
  return *region;
}

void heap::set_open(bool open) {
  for (const auto& [address, region] : regions()) region->set_open(open);
}

void heap::check_canaries() {
  for (const auto& [address, region] : regions()) {
    if (!region->canaries_intact()) {
      throw Fault(fmt::format("a write overruns an allocation of {} bytes", region->size()));
    }
  }
}

std::vector<Region*> heap::all() {
  std::vector<Region*> all;
  for (const auto& [address, region] : regions()) all.push_back(region.get());
  return all;
}

}  // namespace emulator
