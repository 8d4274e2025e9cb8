// The race check. Kernels compiled with -fsanitize=thread call these hooks on every access; libtsan, which
// knows nothing of blocks and barriers, is not linked.

#include <fmt/core.h>

#include "emulator/scheduler.hpp"

// The linker's marks: between them lie the program's code and constants. A Python module has none, and no
// race check.
extern "C" [[gnu::weak]] const char __executable_start[];  // NOLINT
extern "C" [[gnu::weak]] const char data_start[];          // NOLINT

namespace emulator {
namespace {

void check_against(const Access& earlier, const char* earlier_kind, const Access& now, bool write,
                   bool shared) {
  if (is_ordered(earlier) || (earlier.atomic && now.atomic)) return;
  trap(fmt::format(
      "a race {}: a {} of {} memory meets a {} by block {}, thread {}",
      earlier.block == now.block ? "within a block, where a barrier is missing" : "between blocks",
      write ? "write" : "read", shared ? "shared" : "device", earlier_kind, earlier.block, earlier.thread));
}

void check_words(Region& region, const char* first, std::size_t bytes, bool write, bool atomic, bool shared) {
  const Access now = current_access(atomic);
  for (const char* word = first; word < first + bytes; word += 4) {
    Shadow& shadow = region.shadow(word);
    check_against(shadow.write, "write", now, write, shared);
    if (write) {
      check_against(shadow.read, "read", now, write, shared);
      check_against(shadow.other_read, "read", now, write, shared);
      shadow.write = now;
    } else {
      // A reader from another block stays a hazard for the whole launch, so it is the one to keep.
      const bool keep = shadow.other_read.block != now.block && !is_ordered(shadow.other_read);
      if (!keep && !is_ordered(shadow.read)) shadow.other_read = shadow.read;
      shadow.read = now;
    }
  }
  if ((!write || atomic) && !region.is_written(first, bytes)) {
    trap(fmt::format("an uninitialised read of {} memory", shared ? "shared" : "device"));
  }
  if (write) region.mark_written(first, bytes);
}

}  // namespace

void check_access(const void* address, std::size_t bytes, bool write, bool atomic) {
  if (!in_device_code || !race_check) return;
  in_device_code = false;
  const auto* const first = static_cast<const char*>(address);
  if (!is_private(address) && (write || first < __executable_start || first >= data_start)) {
    Region* const shared = find_shared(address);
    Region* const region = shared != nullptr ? shared : heap::find(address);
    if (region == nullptr) trap("a kernel follows a host pointer");
    if (!region->holds(address, bytes)) {
      trap(fmt::format("an access overruns an allocation of {} bytes", region->size()));
    }
    check_words(*region, first, bytes, write, atomic, shared != nullptr);
  }
  in_device_code = true;
}

}  // namespace emulator

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,bugprone-macro-parentheses)
#define PLIANT_HOOKS(prefix, size)                                                                         \
  void __tsan_##prefix##read##size(void* address) { emulator::check_access(address, size, false, false); } \
  void __tsan_##prefix##write##size(void* address) { emulator::check_access(address, size, true, false); }

// Host code in the same files, such as shared_ptr, has its atomics replaced by calls too.
#define PLIANT_ATOMIC_HOOKS(bits, Type)                                       \
  Type __tsan_atomic##bits##_load(const Type* at, int /*order*/) {            \
    return __atomic_load_n(at, __ATOMIC_SEQ_CST);                             \
  }                                                                           \
  void __tsan_atomic##bits##_store(Type* at, Type value, int /*order*/) {     \
    __atomic_store_n(at, value, __ATOMIC_SEQ_CST);                            \
  }                                                                           \
  Type __tsan_atomic##bits##_fetch_add(Type* at, Type value, int /*order*/) { \
    return __atomic_fetch_add(at, value, __ATOMIC_SEQ_CST);                   \
  }                                                                           \
  Type __tsan_atomic##bits##_fetch_sub(Type* at, Type value, int /*order*/) { \
    return __atomic_fetch_sub(at, value, __ATOMIC_SEQ_CST);                   \
  }

extern "C" {
void __tsan_init() { emulator::race_check = true; }
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}
void __tsan_vptr_update(void* /*address*/, void* /*value*/) {}
void __tsan_read_range(void* address, std::size_t bytes) {
  emulator::check_access(address, bytes, false, false);
}
void __tsan_write_range(void* address, std::size_t bytes) {
  emulator::check_access(address, bytes, true, false);
}
PLIANT_HOOKS(, 1)
PLIANT_HOOKS(, 2)
PLIANT_HOOKS(, 4)
PLIANT_HOOKS(, 8)
PLIANT_HOOKS(, 16)
PLIANT_ATOMIC_HOOKS(8, std::uint8_t)
PLIANT_ATOMIC_HOOKS(32, std::uint32_t)
PLIANT_ATOMIC_HOOKS(64, std::uint64_t)
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,bugprone-macro-parentheses)
