#include "io/cache_axes.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/similarity.hpp"
#include "mesh/quarter_turn.hpp"

namespace pliant::io {
namespace {

constexpr std::size_t kSampledFrames = 9;
/// How far the middle of a standing character rises and falls, over its diagonal.
constexpr double kMostRise = 0.12;

}  // namespace

std::optional<QuarterTurn> turn_for(FrameSource& cache, std::span<const Vec3> rest) {
  std::vector<Vec3> pose = first_frame_of(cache).positions;
  const std::optional<QuarterTurn> back = turn_onto(frame_of(pose), rest);
  if (back == QuarterTurn::kNone) return back;
  // A mesh stands on the floor, so it has z up if its middle is well off the origin along z, and less so
  // along y.
  const Vec3 middle = centroid(rest);
  const double rise = kMostRise * diagonal(rest);
  const bool z_up = middle.z > std::max(rise, std::abs(middle.y));
  // One frame alone may be any pose.
  if (cache.frame_count() < 2 || back != (z_up ? QuarterTurn::kX90 : QuarterTurn::kX270)) return {};

  turn(frame_of(pose), z_up ? QuarterTurn::kX90 : QuarterTurn::kX270);
  if (std::abs((centroid(pose) - middle)[z_up ? 2 : 1]) > rise) return {};
  // A character that gets up has only been lying down.
  const std::size_t samples = std::min(kSampledFrames, cache.frame_count());
  for (std::size_t s = 1; s < samples; ++s) {
    cache.read(s * (cache.frame_count() - 1) / (samples - 1), frame_of(pose));
    if (turn_onto(frame_of(pose), rest) == QuarterTurn::kNone) return QuarterTurn::kNone;
  }
  return back;
}

}  // namespace pliant::io
