// Blends on CUDA: one launch for any mix of tasks, with a block for each run of points.

#include "cuda/channel.hpp"
#include "cuda/launch.cuh"
#include "cuda/parcel.hpp"
#include "shared/blend_runs.hpp"

namespace pliant::kernels::cuda {
namespace {

/// Enough points for each thread to repay its reading of the task.
constexpr std::size_t kRunPoints = std::size_t{8} * kBlock;

/// `result` starts at the first run's first point.
__global__ void __launch_bounds__(kBlock)
    blend_points(DeviceSpan<const BlendTask> tasks, const fast::BlendRun* runs, PointsOut result) {
  const fast::BlendRun run = runs[blockIdx.x];
  const std::size_t entry = run.entry - runs[0].entry;
  const BlendTask task = tasks[run.task];
  for (std::size_t i = threadIdx.x; i < run.count; i += kBlock) {
    result.set(entry + i, fast::blended(task, run.first + i));
  }
}

class Engine final : public BlendEngine {
 public:
  explicit Engine(const Execution& execution) : device_(execution.device), channel_(execution) {}

  void run(std::span<const BlendTask> tasks, PointsOut result, CudaStream producer) override {
    const std::vector<fast::BlendRun> runs = fast::runs_of(tasks, kRunPoints);
    if (runs.empty()) return;
    const DeviceScope scope(device_);
    const std::vector<BlendTask> copies(tasks.begin(), tasks.end());
    tables_.clear();
    const DeviceSpan<const BlendTask> device_tasks = tables_.span_of(copies);
    const fast::BlendRun* const device_runs = tables_.add(runs);
    tables_.upload(channel_.stream);
    channel_.fill(
        result, producer, runs.size(),
        [&](std::size_t r) {
          return r < runs.size() ? runs[r].entry : runs.back().entry + runs.back().count;
        },
        [&](std::size_t first, std::size_t end, PointsOut points) {
          launch(blend_points, static_cast<unsigned>(end - first), kBlock, 0, channel_.stream, device_tasks,
                 device_runs + first, points);
        });
  }

 private:
  int device_;
  Channel channel_;
  Parcel tables_;
};

}  // namespace

std::unique_ptr<BlendEngine> blend_engine(const Execution& execution) {
  const DeviceScope scope(execution.device);
  return std::make_unique<Engine>(execution);
}

}  // namespace pliant::kernels::cuda
