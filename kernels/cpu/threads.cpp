#include "cpu/threads.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <exception>
#include <mutex>

namespace pliant::kernels::cpu {
namespace {

/// While it waits, this thread must not take up outer work, which may be long, or wait for this.
template <class Work>
void isolated_for(std::size_t items, const Work& work) {
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(std::size_t{0}, items, work); });
}

}  // namespace

/// It takes no resources until its first use.
struct Threads::Arena : tbb::task_arena {
  using task_arena::task_arena;
};

Threads::Threads(std::size_t count)
    : count_(std::max<std::size_t>(count, 1)), arena_(std::make_unique<Arena>(static_cast<int>(count_))) {}

Threads::~Threads() = default;

std::size_t Threads::current_count() {
  return static_cast<std::size_t>(tbb::this_task_arena::max_concurrency());
}

void Threads::run(const std::function<void()>& work) const {
  count_ == current_count() ? work() : arena_->execute(work);
}

void Threads::for_each(std::size_t items, const std::function<void(std::size_t)>& work) const {
  if (count_ > 1 && items > 1) return run([&] { isolated_for(items, work); });
  for (std::size_t item = 0; item < items; ++item) work(item);
}

void Threads::for_ranges(std::size_t items, std::size_t most,
                         const std::function<void(std::size_t, std::size_t)>& work) const {
  for_each((items + most - 1) / most,
           [&](std::size_t piece) { work(piece * most, std::min(items, (piece + 1) * most)); });
}

void in_parallel(std::size_t items, const std::function<void(std::size_t)>& work) {
  if (items == 1) return work(0);
  std::mutex mutex;
  std::size_t failed = items;
  std::exception_ptr error;
  const auto guarded = [&](std::size_t item) {
    try {
      work(item);
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (item < failed) error = std::current_exception();
      failed = std::min(failed, item);
    }
  };
  isolated_for(items, guarded);
  if (error) std::rethrow_exception(error);
}

void in_runs(std::size_t items, std::size_t most, const std::function<void(std::size_t, std::size_t)>& work) {
  in_parallel((items + most - 1) / most,
              [&](std::size_t run) { work(run * most, std::min(items, (run + 1) * most)); });
}

void alongside(const std::function<void()>& own, std::size_t items,
               const std::function<void(std::size_t)>& others) {
  tbb::task_group group;
  for (std::size_t item = 0; item < items; ++item) group.run([&others, item] { others(item); });
  own();
  group.wait();
}

}  // namespace pliant::kernels::cpu
