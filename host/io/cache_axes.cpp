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
  // One frame alone may be any pose.
  if (cache.frame_count() < 2 || (back != QuarterTurn::kX270 && back != QuarterTurn::kX90)) return {};

  turn(frame_of(pose), *back);
  const int up = back == QuarterTurn::kX270 ? 1 : 2;
  if (std::abs(centroid(pose)[up] - centroid(rest)[up]) > kMostRise * diagonal(rest)) return {};
  // A character that gets up has only been lying down.
  const std::size_t samples = std::min(kSampledFrames, cache.frame_count());
  for (std::size_t s = 1; s < samples; ++s) {
    cache.read(s * (cache.frame_count() - 1) / (samples - 1), frame_of(pose));
    if (turn_onto(frame_of(pose), rest) == QuarterTurn::kNone) return QuarterTurn::kNone;
  }
  return back;
}

}  // namespace pliant::io
