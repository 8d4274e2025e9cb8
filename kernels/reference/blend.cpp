#include "../blend.hpp"

namespace pliant::kernels::reference {
namespace {

class Engine final : public BlendEngine {
 public:
  void run(std::span<const BlendTask> tasks, PointsOut result, CudaStream /*producer*/) override {
    std::size_t entry = 0;
    for (const BlendTask& task : tasks) {
      for (std::size_t i = 0; i < task.count; ++i) {
        Vec3 point = task.from_motion(task.from[i]);
        const double share = task.delays ? task.pace(task.share, task.delays[i].x) : task.share;
        if (task.to) point = share * task.to_motion(task.to[i]) + (1 - share) * point;
        result.set(entry++, point);
      }
    }
  }
};

}  // namespace

std::unique_ptr<BlendEngine> blend_engine() { return std::make_unique<Engine>(); }

}  // namespace pliant::kernels::reference
