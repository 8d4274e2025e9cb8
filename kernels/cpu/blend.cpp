// Blends on the CPU. They are bound by memory, so threads help and vectors would not.

#include "cpu/threads.hpp"
#include "shared/blend_runs.hpp"

namespace pliant::kernels::cpu {
namespace {

constexpr std::size_t kRunPoints = 8192;

class Engine final : public BlendEngine {
 public:
  explicit Engine(std::size_t threads) : threads_(threads) {}

  void run(std::span<const BlendTask> tasks, PointsOut result, CudaStream /*producer*/) override {
    const std::vector<fast::BlendRun> runs = fast::runs_of(tasks, kRunPoints);
    threads_.for_each(runs.size(), [&](std::size_t r) {
      // Copies, which the stores cannot be taken to change.
      const fast::BlendRun run = runs[r];
      const BlendTask task = tasks[run.task];
      result.from(run.entry).visit([&](auto out) {
        for (std::size_t i = 0; i < run.count; ++i) out.set(i, fast::blended(task, run.first + i));
      });
    });
  }

 private:
  Threads threads_;
};

}  // namespace

std::unique_ptr<BlendEngine> blend_engine(std::size_t threads) { return std::make_unique<Engine>(threads); }

}  // namespace pliant::kernels::cpu
