// Shares a lake's creatures among threads.

#include "cpu/creature_loops.hpp"
#include "cpu/threads.hpp"
#include "shared/avoidance.hpp"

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

  void look_around() override {
    bodies_.resize(lake_.members.size());
    firsts_.assign(fast::slots_for(bodies_.size()), 0);
    const fast::Grid grid{bodies_.data(), firsts_.data(), static_cast<Index>(firsts_.size()),
                          2 * lake_.reach};
    const fast::LakeView lake = view();
    for (Index m = 0; m < bodies_.size(); ++m) {
      bodies_[m].next = std::exchange(fast::place_body(lake, grid, m), m + 1);
    }
    threads_.for_ranges(bodies_.size(), 8 * kCreaturesAtOnce, [&](std::size_t first, std::size_t end) {
      for (std::size_t m = first; m < end; ++m) fast::feel_neighbours(lake, grid, m);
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
  std::vector<fast::Body> bodies_;
  std::vector<Index> firsts_;
};

}  // namespace

std::unique_ptr<CreatureEngine> creature_engine(std::size_t threads, Lake& lake) {
  return std::make_unique<Engine>(threads, lake);
}

}  // namespace pliant::kernels::cpu
