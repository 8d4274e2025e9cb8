// Retargeting on the CPU. Frames fill the SIMD lanes, and all the rows of one vector of frames stay in the
// first-level cache.

#include <algorithm>
#include <vector>

#include "cpu/targets.hpp"
#include "cpu/threads.hpp"
#include "shared/retarget_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/retarget.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pliant::kernels::cpu::HWY_NAMESPACE {

// clang-format off
#include "cpu/lanes.inl"
#include "shared/retarget_math.inl"
// clang-format on

using Frames = Lanes<hn::CappedTag<float, 16>>;

struct FrameRows {
  float* data;

  [[nodiscard]] PLIANT_LANE Frames get(std::size_t row) const {
    return Frames::load(data + row * Frames::kCount);
  }
  PLIANT_LANE void set(std::size_t row, Frames value) const { value.store(data + row * Frames::kCount); }
};

/// `result` starts at the first of these moments, and its channels lie `stride` apart.
void retarget_run(const RetargetTables& tables, const MotionTables& motion, std::span<const Moment> moments,
                  float* result, std::size_t stride) {
  constexpr std::size_t kWidth = Frames::kCount;
  const fast::RetargetView view = fast::view_of(tables);
  const fast::MotionView keys{motion.curves.data(), motion.keys.curves.data(), motion.keys.times.data(),
                              motion.keys.values.data()};
  std::vector<float> scratch((view.rows() + tables.channels) * kWidth);
  const FrameRows rows{scratch.data()};
  const FrameRows channels{scratch.data() + view.rows() * kWidth};
  for (std::size_t first = 0; first < moments.size(); first += kWidth) {
    const std::size_t count = std::min(kWidth, moments.size() - first);
    for (std::size_t j = 0; j < view.joint_count; ++j) {
      for (std::size_t lane = 0; lane < kWidth; ++lane) {
        fast::sample_joint(view, keys, j, moments[first + std::min(lane, count - 1)], rows.data + lane,
                           kWidth);
      }
    }
    turn_source<Frames>(view, rows);
    for (const RetargetTables::Target& target : tables.targets) {
      pose_target<Frames>(view, target, rows, channels);
    }
    for (std::size_t c = 0; c < tables.channels; ++c) {
      std::copy_n(channels.data + c * kWidth, count, result + c * stride + first);
    }
  }
}

}  // namespace pliant::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pliant::kernels::cpu {

HWY_EXPORT(retarget_run);

namespace {

class Retargeter final : public RetargetEngine {
 public:
  Retargeter(std::size_t threads, const RetargetTables& tables) : tables_(tables), threads_(threads) {}

  void load(const MotionTables& motion) override { motion_ = &motion; }

  void run(std::span<const Moment> moments, std::span<float> result) override {
    constexpr std::size_t kRunFrames = 256;
    threads_.for_ranges(moments.size(), kRunFrames, [&](std::size_t first, std::size_t end) {
      HWY_DYNAMIC_DISPATCH(retarget_run)
      (tables_, *motion_, moments.subspan(first, end - first), result.data() + first, moments.size());
    });
  }

 private:
  const RetargetTables& tables_;
  const MotionTables* motion_ = nullptr;
  Threads threads_;
};

}  // namespace

std::unique_ptr<RetargetEngine> retarget_engine(std::size_t threads, const RetargetTables& tables) {
  return std::make_unique<Retargeter>(threads, tables);
}

}  // namespace pliant::kernels::cpu
#endif
