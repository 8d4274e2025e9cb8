// Shares a lake's creatures among threads.

#include "cpu/creature_loops.hpp"
#include "cpu/threads.hpp"

namespace pliant::kernels::cpu {
namespace {

constexpr std::size_t kCreaturesAtOnce = 32;

class Engine final : public CreatureEngine {
 public:
  Engine(std::size_t threads, Lake& lake) : threads_(threads), lake_(lake) {}

  void step(int steps) override {
    threads_.for_ranges(lake_.members.size(), kCreaturesAtOnce, [&](std::size_t first, std::size_t end) {
      step_creatures(view(), first, end, steps);
    });
  }

  void deform(double lead, PointsOut positions, CudaStream /*producer*/) override {
    threads_.for_ranges(lake_.members.size(), kCreaturesAtOnce, [&](std::size_t first, std::size_t end) {
      deform_creatures(view(), first, end, lead, positions);
    });
  }

 private:
  [[nodiscard]] fast::LakeView view() const {
    return {lake_.parts.data(),  lake_.part_points.data(), lake_.species.data(), lake_.joints.data(),
            lake_.spaces.data(), lake_.members.data(),     lake_.orders.data(),  lake_.path_points.data(),
            lake_.roots.data(),  lake_.states.data()};
  }

  Threads threads_;
  Lake& lake_;
};

}  // namespace

std::unique_ptr<CreatureEngine> creature_engine(std::size_t threads, Lake& lake) {
  return std::make_unique<Engine>(threads, lake);
}

}  // namespace pliant::kernels::cpu
