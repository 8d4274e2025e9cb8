#include "rigidity/winding.hpp"

#include <algorithm>
#include <limits>

#include "core/similarity.hpp"

namespace pliant::rigidity {
namespace {

/// Enough to have one on each limb of a mesh. Every pair is compared in each frame.
constexpr std::size_t kMostGrips = 32;
/// The cosine of half of 150°. A frame on its own starts to take the short way round a little before 180°.
constexpr double kWound = 0.2588;
/// The cosine of half of 100°. A grip that turns further in one frame does not show which way it went, unless
/// that is its step before to within 20°, which has the second cosine.
constexpr double kLeap = 0.6428;
constexpr double kSteady = 0.9848;

/// Well-spread points: each is the furthest from those before it.
std::vector<Index> spread_out(std::span<const Vec3> points, std::size_t count) {
  std::vector<Index> chosen;
  std::vector<double> gaps(points.size(), std::numeric_limits<double>::infinity());
  while (chosen.size() < std::min(count, points.size())) {
    chosen.push_back(static_cast<Index>(std::ranges::max_element(gaps) - gaps.begin()));
    for (std::size_t p = 0; p < points.size(); ++p) {
      gaps[p] = std::min(gaps[p], norm(points[p] - points[chosen.back()]));
    }
  }
  return chosen;
}

/// A point, the nearest other, and the nearest that is well off their line. Empty if there are none such.
std::vector<Index> corner_at(Index first, std::span<const Vec3> points) {
  constexpr double kLeastSine = 0.05;
  const auto nearest = [&](const auto& suits) {
    std::pair<double, Index> best{std::numeric_limits<double>::infinity(), kNoIndex};
    for (Index p = 0; p < points.size(); ++p) {
      const Vec3 arm = points[p] - points[first];
      if (norm(arm) > 0 && suits(normalized(arm))) best = std::min(best, {norm(arm), p});
    }
    return best.second;
  };
  const Index second = nearest([](const Vec3& /*direction*/) { return true; });
  if (second == kNoIndex) return {};
  const Vec3 line = normalized(points[second] - points[first]);
  const Index third =
      nearest([&](const Vec3& direction) { return norm(cross(direction, line)) > kLeastSine; });
  if (third == kNoIndex) return {};
  return {first, second, third};
}

std::vector<Vec3> picked(std::span<const Vec3> points, std::span<const Index> indices) {
  std::vector<Vec3> some(indices.size());
  std::ranges::transform(indices, some.begin(), [&](Index i) { return points[i]; });
  return some;
}

}  // namespace

Winding::Winding(std::span<const Vec3> mesh_at_rest, std::span<const Index> handles) {
  const std::vector<Vec3> rest = picked(mesh_at_rest, handles);
  for (const Index seed : spread_out(rest, kMostGrips)) {
    const std::vector<Index> corner = corner_at(seed, rest);
    if (!corner.empty()) grips_.push_back({corner, picked(rest, corner)});
  }
}

void Winding::follow(const Animation& positions) {
  for (std::size_t f = 0; f < positions.frame_count(); ++f) follow(positions.frame(f));
}

void Winding::follow(std::span<const Vec3> positions) {
  bool leapt = false;
  for (Grip& grip : grips_) {
    const std::optional<Mat3> fitted = fit_rotation(grip.rest, picked(positions, grip.handles));
    if (!fitted) continue;
    const Quaternion now = Quaternion::of(*fitted);
    const double likeness = now.inner(grip.turn);
    const Quaternion turn = likeness < 0 ? now.scaled(-1) : now;
    const Quaternion step = turn * grip.turn.inverse();
    leapt = leapt || (step.w < kLeap && step.inner(grip.step) < kSteady);
    grip.turn = turn;
    grip.step = step;
  }
  // The first step has none before it to be like.
  if (++frames_ > 2 && leapt) ++leaps_;
  for (Grip& grip : grips_) {
    if (leapt && grip.turn.inner(grips_[0].turn) < 0) grip.turn = grip.turn.scaled(-1);
  }
  for (std::size_t a = 0; !leapt && frames_ > 1 && !went_far_ && a < grips_.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      went_far_ = went_far_ || grips_[a].turn.inner(grips_[b].turn) < kWound;
    }
  }
}

bool Winding::is_wound() const {
  // An animation may have a few cuts.
  constexpr std::size_t kFramesForEachCut = 10;
  return went_far_ && leaps_ * kFramesForEachCut <= frames_;
}

bool is_wound(std::span<const Vec3> mesh_at_rest, const Handles& handles) {
  if (handles.frame_count() < 2) return false;
  Winding winding(mesh_at_rest, handles.vertices());
  constexpr std::size_t kChunk = 16;
  for (std::size_t first = 0; first < handles.frame_count(); first += kChunk) {
    winding.follow(handles.sample(first, std::min(kChunk, handles.frame_count() - first)));
  }
  return winding.is_wound();
}

}  // namespace pliant::rigidity
