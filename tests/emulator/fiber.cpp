#include "emulator/fiber.hpp"

#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>
#include <sys/mman.h>

#include <cstdint>
#include <new>

namespace emulator {
namespace {

namespace context = boost::context::detail;

constexpr std::size_t kGuardSize = std::size_t{64} << 10U;
constexpr std::size_t kStackSize = std::size_t{256} << 10U;

#ifdef __SANITIZE_ADDRESS__
constexpr auto start_switch = __sanitizer_start_switch_fiber;
constexpr auto finish_switch = __sanitizer_finish_switch_fiber;
#else
void start_switch(void** /*fake_stack*/, const void* /*stack*/, std::size_t /*size*/) {}
void finish_switch(void* /*fake_stack*/, const void** /*stack*/, std::size_t* /*size*/) {}
#endif

}  // namespace

Fiber::Fiber() {
  void* const mapping = ::mmap(nullptr, kGuardSize + kStackSize, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  ::mprotect(mapping, kGuardSize, PROT_NONE);
  stack_ = static_cast<char*>(mapping) + kGuardSize;
}

Fiber::~Fiber() {
  ASAN_UNPOISON_MEMORY_REGION(stack_, kStackSize);
  ::munmap(stack_ - kGuardSize, kGuardSize + kStackSize);
}

void Fiber::prepare(void (*body)()) {
  // Frames that never returned leave their red zones behind: a body's anywhere, and `enter`'s at the top.
  const std::size_t dirty = ended_cleanly_ ? 8192 : kStackSize;
  ASAN_UNPOISON_MEMORY_REGION(stack_ + kStackSize - dirty, dirty);
  ended_cleanly_ = false;
  body_ = body;
  // Stacks whose tops were all aligned alike would compete for a few cache sets.
  const std::size_t stagger = reinterpret_cast<std::uintptr_t>(stack_) / (kGuardSize + kStackSize) % 64 * 64;
  own_ = context::make_fcontext(stack_ + kStackSize - stagger, kStackSize - stagger, enter);
}

void Fiber::enter(context::transfer_t from) {
  Fiber& self = *static_cast<Fiber*>(from.data);
  finish_switch(nullptr, &self.scheduler_stack_, &self.scheduler_stack_size_);
  self.scheduler_ = from.fctx;
  self.body_();
  self.ended_cleanly_ = true;
  self.yield(true);
}

void Fiber::resume() {
  void* fake_stack = nullptr;
  start_switch(&fake_stack, stack_, kStackSize);
  own_ = context::jump_fcontext(own_, this).fctx;
  finish_switch(fake_stack, nullptr, nullptr);
}

void Fiber::yield(bool for_good) {
  void* fake_stack = nullptr;
  start_switch(for_good ? nullptr : &fake_stack, scheduler_stack_, scheduler_stack_size_);
  scheduler_ = context::jump_fcontext(scheduler_, nullptr).fctx;
  finish_switch(fake_stack, &scheduler_stack_, &scheduler_stack_size_);
}

bool Fiber::on_stack(const void* address) const {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(stack_) < kStackSize;
}

}  // namespace emulator
