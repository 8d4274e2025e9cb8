#include "io/cache_axes.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/similarity.hpp"
#include "mesh/bounds.hpp"

namespace pliant::io {
namespace {

constexpr std::size_t kSampledFrames = 9;
constexpr std::size_t kSampledVertices = 4096;
// Over the diagonal: how far a character that rests on the floor may be from it; and how far the middle of
// one that stands rises and falls, which is also more than a foot ever sinks.
constexpr double kTouch = 0.025;
constexpr double kRise = 0.12;
/// The cosine of the 45° within which a character counts as pointing along an axis.
constexpr double kAlong = 0.7071;

std::vector<Vec3> sample_of(std::span<const Vec3> points) {
  std::vector<Vec3> sample;
  for (std::size_t v = 0; v < points.size(); v += points.size() / kSampledVertices + 1) {
    sample.push_back(points[v]);
  }
  return sample;
}

/// The rest mesh, or one frame.
struct Posture {
  Posture(std::span<const Vec3> points, std::span<const Vec3> rest_sample, int up) {
    bounds.add(points);
    const std::vector<Vec3> sample = sample_of(points);
    middle = centroid(sample);
    Vec3 axis;
    axis[up] = 1;
    head = fit_rotation(rest_sample, sample).value_or(Mat3{}) * axis;
  }

  Bounds bounds;
  Vec3 middle;
  /// Where the mesh's up axis points.
  Vec3 head;
};

/// How the frames look if one axis is taken for up.
struct Reading {
  Reading(std::span<const Posture> frames, int axis, double floor, double size) {
    std::vector<double> gaps;
    for (const Posture& frame : frames) {
      gaps.push_back((frame.bounds.low[axis] - floor) / size);
      upright += frame.head[axis] > kAlong ? 1 : 0;
      ever_stands = ever_stands || (frame.head[axis] > kAlong && std::abs(gaps.back()) < kTouch);
    }
    std::ranges::sort(gaps);
    // The lower third, as a character may be in the air for the rest.
    gap = gaps[gaps.size() / 3];
    rests = std::abs(gap) < kTouch && gaps[0] > -kRise;
  }

  /// Above the floor.
  double gap = 0;
  bool rests = false;
  bool ever_stands = false;
  /// In how many frames it points up.
  std::size_t upright = 0;
};

}  // namespace

CacheAxes axes_of(FrameSource& cache, std::span<const Vec3> rest) {
  const std::vector<Vec3> sample = sample_of(rest);
  const Posture mesh(rest, sample, 1);
  const double size = mesh.bounds.diagonal();
  // A mesh has z up if it stands on z = 0, and not on y = 0.
  const bool z_up = std::abs(mesh.bounds.low.z) < kTouch * size && mesh.bounds.low.y < -kTouch * size;
  const int up = z_up ? 2 : 1;
  const int other = z_up ? 1 : 2;
  const double floor = mesh.bounds.low[up];
  CacheAxes axes{z_up ? QuarterTurn::kX90 : QuarterTurn::kX270};

  std::vector<Posture> frames;
  std::vector<Vec3> pose(rest.size());
  const std::size_t count = std::min(kSampledFrames, cache.frame_count());
  for (std::size_t s = 0; s < count; ++s) {
    cache.read(s == 0 ? 0 : s * (cache.frame_count() - 1) / (count - 1), frame_of(pose));
    // Whoever reads such a frame says what is wrong with it.
    if (!(size > 0) || !std::ranges::all_of(pose, [](const Vec3& p) { return is_finite(p); })) return axes;
    const Posture& frame = frames.emplace_back(pose, sample, up);
    // Most caches start upright and no lower than their mesh, and need no more reading.
    if (s == 0 && frame.head[up] > kAlong && frame.bounds.low[up] > floor - kTouch * size) {
      return {axes.remedy, false};
    }
  }

  const Reading given(frames, up, floor, size);
  const Reading turned(frames, other, floor, size);
  // A ball, a cube or a flat sheet is on the floor along either axis.
  const bool floor_tells = std::abs(mesh.bounds.low[other] - floor) > kTouch * size;
  const bool points_otherwise = 2 * turned.upright > count;
  const bool fits_floor = floor_tells && turned.rests;
  if (given.rests) return {axes.remedy, false, fits_floor && points_otherwise};
  // Getting up with one axis up is falling over with the other.
  if (given.ever_stands) return {axes.remedy, {}, fits_floor};
  // A sleeper with z up looks like one who stands with y up, but sunk to the waist.
  if (given.upright == count && given.gap > -kRise) return axes;

  const bool starts_standing =
      frames[0].head[other] > kAlong && std::abs(frames[0].middle[other] - mesh.middle[up]) < kRise * size;
  // One frame alone may be any pose.
  if (count > 1 && (fits_floor || (starts_standing && given.upright == 0))) axes.differ = true;
  axes.doubtful = !axes.differ && points_otherwise && given.gap < -kTouch;
  return axes;
}

}  // namespace pliant::io
