#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>

namespace emulator {

/// A stack that runs one GPU thread at a time. Switches are announced to AddressSanitizer.
class Fiber {
 public:
  Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  /// The next `resume` starts `body`, whatever the fiber was doing.
  void prepare(void (*body)());
  /// From the scheduler: runs until the body yields or ends.
  void resume();
  /// From the body. With `for_good`, the body is never resumed, and its destructors do not run.
  void yield(bool for_good = false);

  [[nodiscard]] bool on_stack(const void* address) const;

 private:
  static void enter(boost::context::detail::transfer_t from);

  char* stack_;
  void (*body_)() = nullptr;
  boost::context::detail::fcontext_t own_ = nullptr;
  boost::context::detail::fcontext_t scheduler_ = nullptr;
  const void* scheduler_stack_ = nullptr;
  std::size_t scheduler_stack_size_ = 0;
  bool ended_cleanly_ = true;
};

}  // namespace emulator
