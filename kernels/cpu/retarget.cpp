// Retargeting on the CPU. Frames fill the SIMD lanes, and all the rows of one tile of frames stay in the
// cache.

#include <algorithm>
#include <vector>

#include "cpu/contact.hpp"
#include "cpu/targets.hpp"
#include "shared/retarget_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/retarget.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pliant::kernels::cpu::HWY_NAMESPACE {

// clang-format off
#include "cpu/lanes.inl"
#include "cpu/tile_rows.inl"
#include "shared/row_math.inl"
#include "shared/retarget_math.inl"
// clang-format on

/// Fills a tile's rows and channels from its samples. `moves` may be null.
void retarget_tile(const RetargetTables& tables, float* moves, float* tile, float* channels) {
  const fast::RetargetView view = fast::view_of(tables);
  for (std::size_t first = 0; first < Contact::kTile; first += Frames::kCount) {
    const TileRows rows{tile + first};
    turn_source<Frames>(view, rows);
    for (const RetargetTables::Target& target : tables.targets) {
      pose_target<Frames>(view, target, rows, moves == nullptr ? rows : TileRows{moves + first},
                          moves != nullptr, TileRows{channels + first});
    }
  }
}

void survey_tile(const RetargetTables& tables, float* tile, float* result) {
  for (std::size_t first = 0; first < Contact::kTile; first += Frames::kCount) {
    survey_soles<Frames>(fast::view_of(tables), TileRows{tile + first}, TileRows{result + first});
  }
}

void attach_tile(const RetargetTables& tables, Index side, float* tile, float* points) {
  const fast::RetargetView view = fast::view_of(tables);
  const std::size_t count = (side == 0 ? tables.contact.source_radii : tables.contact.target_radii).size();
  for (std::size_t first = 0; first < Contact::kTile; first += Frames::kCount) {
    for (Index p = 0; p < count; ++p) {
      put(TileRows{points + first}, fast::ContactView::point(p),
          attached_point<Frames>(view, side, p, TileRows{tile + first}));
    }
  }
}

}  // namespace pliant::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pliant::kernels::cpu {

HWY_EXPORT(retarget_tile);
HWY_EXPORT(survey_tile);
HWY_EXPORT(attach_tile);

namespace {

class Retargeter final : public RetargetEngine {
 public:
  Retargeter(std::size_t threads, const RetargetTables& tables)
      : tables_(tables), view_(fast::view_of(tables)), contact_(tables.contact), threads_(threads) {}

  void load(const MotionTables& motion) override {
    motion_ = {motion.curves.data(), motion.keys.curves.data(), motion.keys.times.data(),
               motion.keys.values.data()};
  }

  void survey(std::span<const Moment> moments, std::span<float> result) override {
    for_tiles(moments, result, [&](std::size_t tile, float* rows) {
      HWY_DYNAMIC_DISPATCH(survey_tile)(tables_, rows, pose(moments, tile, nullptr, rows));
    });
  }

  void run(std::span<const Moment> moments, const ContactCues& cues, std::span<float> result) override {
    const bool is_moved = !tables_.contact.empty();
    const auto attach = [&](std::size_t tile, float* source, float* target) {
      std::vector<float> rows = room();
      pose(moments, tile, nullptr, rows.data());
      HWY_DYNAMIC_DISPATCH(attach_tile)(tables_, 0, rows.data(), source);
      HWY_DYNAMIC_DISPATCH(attach_tile)(tables_, 1, rows.data(), target);
    };
    if (is_moved) contact_.solve(moments.size(), attach, cues, threads_);
    for_tiles(moments, result, [&](std::size_t tile, float* rows) {
      pose(moments, tile, is_moved ? contact_.moves(tile) : nullptr, rows);
    });
  }

 private:
  static constexpr std::size_t kTile = Contact::kTile;

  /// For a tile's rows, and after them its results.
  [[nodiscard]] std::vector<float> room() const {
    return std::vector<float>((view_.rows() + std::max(tables_.channels, tables_.survey_rows())) * kTile);
  }

  /// Returns where the channels are.
  float* pose(std::span<const Moment> moments, std::size_t tile, float* moves, float* rows) const {
    for (std::size_t j = 0; j < view_.joint_count; ++j) {
      for (std::size_t lane = 0; lane < kTile; ++lane) {
        fast::sample_joint(view_, motion_, j, moments[std::min(tile * kTile + lane, moments.size() - 1)],
                           rows + lane, kTile);
      }
    }
    float* const channels = rows + view_.rows() * kTile;
    HWY_DYNAMIC_DISPATCH(retarget_tile)(tables_, moves, rows, channels);
    return channels;
  }

  template <class Work>
  void for_tiles(std::span<const Moment> moments, std::span<float> result, const Work& work) const {
    constexpr std::size_t kRunFrames = 16 * kTile;
    const std::size_t frames = moments.size();
    threads_.for_ranges(frames, kRunFrames, [&](std::size_t first, std::size_t end) {
      std::vector<float> rows = room();
      for (std::size_t f = first; f < end; f += kTile) {
        work(f / kTile, rows.data());
        for (std::size_t c = 0; c < result.size() / frames; ++c) {
          std::copy_n(&rows[(view_.rows() + c) * kTile], std::min(kTile, end - f), &result[c * frames + f]);
        }
      }
    });
  }

  const RetargetTables& tables_;
  fast::RetargetView view_;
  fast::MotionView motion_{};
  Contact contact_;
  Threads threads_;
};

}  // namespace

std::unique_ptr<RetargetEngine> retarget_engine(std::size_t threads, const RetargetTables& tables) {
  return std::make_unique<Retargeter>(threads, tables);
}

}  // namespace pliant::kernels::cpu
#endif
