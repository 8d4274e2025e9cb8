// Crowds on the CPU. A pose is a weighted sum of a few frames, with their coordinates in the SIMD lanes.

#include <vector>

#include "cpu/targets.hpp"
#include "cpu/threads.hpp"
#include "shared/agents.hpp"
#include "shared/floats.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/crowd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pliant::kernels::cpu::HWY_NAMESPACE {

#include "cpu/lanes.inl"

void add_sample(const fast::ClipSample& sample, std::size_t count, float* sums) {
  using Wide = Lanes<hn::CappedTag<float, 16>>;
  const auto [earlier, later, earlier_weight, later_weight] = sample;
  std::size_t i = 0;
  for (; i + Wide::kCount <= count; i += Wide::kCount) {
    mul_add(Wide(later_weight), Wide::load(later + i),
            mul_add(Wide(earlier_weight), Wide::load(earlier + i), Wide::load(sums + i)))
        .store(sums + i);
  }
  for (; i < count; ++i) {
    sums[i] = mul_add(later_weight, later[i], mul_add(earlier_weight, earlier[i], sums[i]));
  }
}

}  // namespace pliant::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pliant::kernels::cpu {
namespace {

HWY_EXPORT(add_sample);

constexpr std::size_t kAgentsAtOnce = 8192;

class Engine final : public CrowdEngine {
 public:
  Engine(std::size_t threads, const CrowdTables& tables) : threads_(threads), tables_(tables) {}

  void start(std::size_t count, Index state) override {
    agents_.resize(count);
    due_.resize(count);
    view_ =
        fast::view_of(tables_, [](const auto& values) { return values.data(); }, agents_.data(), due_.data());
    for (std::size_t a = 0; a < count; ++a) view_.start(a, state);
  }

  void order(const CrowdOrders& orders, std::span<Index> values) override {
    threads_.for_ranges(values.size(), kAgentsAtOnce, [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) values[i] = view_.order(orders, orders.first + i, values[i]);
    });
  }

  void step(Tick now) override {
    threads_.for_ranges(agents_.size(), kAgentsAtOnce,
                        [&](std::size_t first, std::size_t end) { step_range(first, end, now); });
  }

  Agent agent(std::size_t index) override { return agents_[index]; }

  void pose(Tick now, PointsOut positions, CudaStream /*producer*/) override {
    const std::size_t count = tables_.vertex_count;
    threads_.for_ranges(agents_.size(), 16, [&](std::size_t first, std::size_t end) {
      std::vector<float> sums;
      for (std::size_t a = first; a < end; ++a) {
        sums.assign(3 * count, 0);
        for (Index layer = 0; layer < view_.layer_count(a, now); ++layer) {
          HWY_DYNAMIC_DISPATCH(add_sample)(view_.sample(a, layer, now), sums.size(), sums.data());
        }
        for (std::size_t v = 0; v < count; ++v) {
          positions.set(a * count + v, tables_.centre + Vec3{sums[3 * v], sums[3 * v + 1], sums[3 * v + 2]});
        }
      }
    });
  }

 private:
  /// The agents that are due are listed first, so that what each will read can be fetched some agents ahead.
  void step_range(std::size_t first, std::size_t end, Tick now) const {
    constexpr std::size_t kAhead = 12;
    const fast::CrowdView view = view_;
    std::array<Index, kAgentsAtOnce> ready;
    std::size_t count = 0;
    for (std::size_t a = first; a < end; ++a) {
      ready[count] = static_cast<Index>(a);
      count += view.due[a] <= now ? 1 : 0;
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (i + 2 * kAhead < count) {
        __builtin_prefetch(view.agents + ready[i + 2 * kAhead], 1);
        const Agent& soon = view.agents[ready[i + kAhead]];
        if (soon.goal != kNoIndex) {
          __builtin_prefetch(view.hops + view.edges[soon.edge].to * view.state_count + soon.goal);
        }
      }
      view.step(ready[i], now);
    }
  }

  Threads threads_;
  const CrowdTables& tables_;
  std::vector<Agent> agents_;
  std::vector<Tick> due_;
  fast::CrowdView view_{};
};

}  // namespace

std::unique_ptr<CrowdEngine> crowd_engine(std::size_t threads, const CrowdTables& tables) {
  return std::make_unique<Engine>(threads, tables);
}

}  // namespace pliant::kernels::cpu
#endif
