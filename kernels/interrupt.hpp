#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <thread>

#include "thread_scope.hpp"

// How a caller that cannot simply die of Ctrl-C, such as Python, stops a long call.

namespace pliant {

/// Not an `Error`: nothing that handles a job's failure should handle this.
struct Interrupted : std::exception {};

class Interrupt {
 public:
  /// `asked` is called on this thread alone, and a few times a second at most.
  explicit Interrupt(std::function<bool()> asked) : asked_(std::move(asked)) {}

  /// On any thread.
  bool is_due() {
    if (!due_ && std::this_thread::get_id() == owner_ && Clock::now() >= next_) {
      due_ = asked_();
      next_ = Clock::now() + kInterval;
    }
    return due_;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{50};

  std::function<bool()> asked_;
  std::thread::id owner_ = std::this_thread::get_id();
  Clock::time_point next_ = Clock::now() + kInterval;
  std::atomic<bool> due_ = false;
};

/// A thread that works for another takes that one's `current()`.
using InterruptScope = ThreadScope<Interrupt>;

/// For long loops, at places where an exception leaves everything whole.
inline void check_interrupt() {
  if (Interrupt* const interrupt = InterruptScope::current(); interrupt != nullptr && interrupt->is_due()) {
    throw Interrupted();
  }
}

}  // namespace pliant
