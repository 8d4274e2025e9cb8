#include <algorithm>
#include <cmath>

#include "core/similarity.hpp"
#include "points.hpp"
#include "rigidity/gradient.hpp"
#include "rigidity/motion_quality.hpp"

namespace pliant::rigidity {
namespace {

constexpr std::size_t kSamples = 1500;
constexpr std::size_t kMostSources = 6;
constexpr std::size_t kMostFrames = 8;

Corners posed(kernels::PointsIn points, const Triangle& t) {
  return {points[t[0]], points[t[1]], points[t[2]]};
}

/// Takes a pose's overall turn and travel back out of its points.
Affine undoing(std::span<const Vec3> rest, std::span<const Vec3> moved) {
  const Mat3 back = transpose(fit_rotation(rest, moved).value_or(Mat3{}));
  return {back, centroid(rest) - back * centroid(moved)};
}

/// A still layer under the surface only holds the target back, so it is left out of what should have arrived.
Vec3 mean_of_moving(std::vector<Vec3> motions) {
  const double most = norm(std::ranges::max(motions, {}, norm));
  std::erase_if(motions, [&](const Vec3& motion) { return norm(motion) < 0.3 * most; });
  return centroid(motions);
}

}  // namespace

MotionGauge::MotionGauge(const Model& model, const RigidityOptions& options, double slight)
    : restrained_(!options.handles.empty() || !options.rigidity.is_default() ||
                  !options.animation_weight.is_default()),
      slight_(slight) {
  const Surface& surface = model.surface;
  const auto is_paired = [&](Index t) { return model.driven(t) && model.matched[t] != 0; };
  double area = 0;
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    area += is_paired(t) ? surface.corners(t).area() : 0;
  }
  double passed = 0;
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    if (!is_paired(t)) continue;
    const auto [a, b, c] = surface.triangles[t];
    for (passed += surface.corners(t).area(); passed >= area / kSamples; passed -= area / kSamples) {
      Sample& sample = samples_.emplace_back(
          Sample{{surface.vertex_of[a], surface.vertex_of[b], surface.vertex_of[c]}, {}});
      const std::span<const Match> matches = model.matches_of(t);
      const std::size_t count = std::min(matches.size(), kMostSources);
      for (std::size_t m = 0; m < count; ++m) {
        sample.sources.push_back(matches[m * matches.size() / count].vertices);
      }
    }
  }
}

MotionQuality MotionGauge::measure(const kernels::SourceTables& source, const kernels::TargetTables& target,
                                   ConstFrameView poses, ConstFrameView frames) const {
  Convergence worst("", {});
  if (poses.place != Place::kHost || frames.place != Place::kHost || samples_.size() < 3) return {};
  const auto centres = [&](kernels::PointsIn points, bool on_target) {
    std::vector<Vec3> all(samples_.size());
    std::ranges::transform(samples_, all.begin(), [&](const Sample& s) {
      return posed(points, on_target ? s.target : s.sources[0]).centre();
    });
    return all;
  };
  const std::vector<Vec3> source_rest = centres({source.rest.data()}, false);
  const std::vector<Vec3> target_rest = centres({target.rest.data()}, true);
  const Mat3 across = target.travel_scale * target.orientation;
  const std::size_t count = std::min(poses.frames, kMostFrames);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t f = (2 * i + 1) * poses.frames / (2 * count);
    const kernels::PointsIn pose = kernels::points_of(poses.slice(f));
    const kernels::PointsIn frame = kernels::points_of(frames.slice(f));
    const Affine undo_source = undoing(source_rest, centres(pose, false));
    const Affine undo_target = undoing(target_rest, centres(frame, true));
    double asked = 0;
    double arrived = 0;
    double flipped = 0;
    for (const Sample& sample : samples_) {
      const Corners before = corners_of(target.rest, sample.target);
      const Corners after = posed(frame, sample.target);
      std::vector<Vec3> motions;
      bool agrees = false;
      for (const Triangle& t : sample.sources) {
        const Corners from = corners_of(source.rest, t);
        const Corners to = posed(pose, t);
        motions.push_back(across * (undo_source(to.centre()) - from.centre()));
        const Vec3 facing = transpose(target.orientation) * before.area_vector();
        const Vec3 c = kernels::triangle_frame(from.b - from.a, from.c - from.a) * facing;
        const Vec3 expected =
            c.x * (to.b - to.a) + c.y * (to.c - to.a) + c.z * std::sqrt(2 * to.area()) * to.normal();
        agrees = agrees || dot(target.orientation * expected, after.area_vector()) >= 0;
      }
      const Vec3 motion = mean_of_moving(std::move(motions));
      asked += dot(motion, motion);
      arrived += dot(motion, undo_target(after.centre()) - before.centre());
      flipped += agrees ? 0 : 1;
    }
    const auto total = static_cast<double>(samples_.size());
    if (std::sqrt(asked / total) < 1e-4 * target.travel_scale * source.diagonal) continue;
    const double slight = total * std::pow(slight_ * target.travel_scale * source.diagonal, 2);
    worst.add(
        SolveReport{.quality = {1, (arrived + slight) / (asked + slight), flipped / total, restrained_}});
  }
  return worst.quality();
}

}  // namespace pliant::rigidity
