#include "cpu/threads.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

namespace pliant::kernels::cpu {

struct Threads::Arena : tbb::task_arena {
  using task_arena::task_arena;
};

Threads::Threads(std::size_t count) {
  if (count > 1) arena_ = std::make_unique<Arena>(static_cast<int>(count));
}

Threads::~Threads() = default;

void Threads::for_each(std::size_t items, const std::function<void(std::size_t)>& work) const {
  if (arena_ && items > 1) return arena_->execute([&] { tbb::parallel_for(std::size_t{0}, items, work); });
  for (std::size_t item = 0; item < items; ++item) work(item);
}

void Threads::for_ranges(std::size_t items, std::size_t most,
                         const std::function<void(std::size_t, std::size_t)>& work) const {
  for_each((items + most - 1) / most,
           [&](std::size_t run) { work(run * most, std::min(items, (run + 1) * most)); });
}

}  // namespace pliant::kernels::cpu
