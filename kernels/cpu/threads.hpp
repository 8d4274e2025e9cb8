#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace pliant::kernels::cpu {

/// A fixed number of threads, the caller's among them. Where the caller is already one of as many, it uses
/// those, so that a stream's reading, computing and writing take up one another's slack.
class Threads {
 public:
  explicit Threads(std::size_t count);
  ~Threads();

  [[nodiscard]] std::size_t count() const { return count_; }
  /// Calls `work` on this thread. The parallel loops in it get these threads.
  void run(const std::function<void()>& work) const;
  /// Calls `work` with each index below `items`, in any order.
  void for_each(std::size_t items, const std::function<void(std::size_t)>& work) const;
  /// Calls `work` with the first and the end of each run of up to `most` items, in any order.
  void for_ranges(std::size_t items, std::size_t most,
                  const std::function<void(std::size_t, std::size_t)>& work) const;

  /// Those of the innermost `run` on this thread; outside any, all the cores.
  static std::size_t current_count();

 private:
  struct Arena;
  std::size_t count_;
  std::unique_ptr<Arena> arena_;
};

/// Calls `work` with each index below `items`, in any order, on the threads of the innermost `Threads::run`.
/// If several calls throw, the lowest index's error is the one that is thrown.
void in_parallel(std::size_t items, const std::function<void(std::size_t)>& work);

/// The same, with the first and the end of each run of up to `most` items.
void in_runs(std::size_t items, std::size_t most, const std::function<void(std::size_t, std::size_t)>& work);

/// Calls `own` on this thread while the current threads call `others` with each index below `items`. Waits
/// for them all. None of the calls may throw.
void alongside(const std::function<void()>& own, std::size_t items,
               const std::function<void(std::size_t)>& others);

}  // namespace pliant::kernels::cpu
