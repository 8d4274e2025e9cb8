#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace pliant::kernels::cpu {

/// A fixed number of threads, the caller's among them.
class Threads {
 public:
  explicit Threads(std::size_t count);
  ~Threads();

  /// Calls `work` with each index below `items`, in any order.
  void for_each(std::size_t items, const std::function<void(std::size_t)>& work) const;
  /// The same with the first and the end of each run of up to `most` items.
  void for_ranges(std::size_t items, std::size_t most,
                  const std::function<void(std::size_t, std::size_t)>& work) const;

 private:
  struct Arena;
  /// Null for one thread.
  std::unique_ptr<Arena> arena_;
};

}  // namespace pliant::kernels::cpu
