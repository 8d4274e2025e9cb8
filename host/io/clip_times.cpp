#include "io/clip_times.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "rig/clips.hpp"

namespace pliant::io {
namespace {

/// The root mean square distance between two poses, less their travel.
double difference(std::span<const Vec3> a, std::span<const Vec3> b) {
  const auto count = static_cast<double>(a.size());
  Vec3 travel;
  for (std::size_t v = 0; v < a.size(); ++v) travel += (b[v] - a[v]) / count;
  double sum = 0;
  for (std::size_t v = 0; v < a.size(); ++v) sum += dot(b[v] - a[v] - travel, b[v] - a[v] - travel);
  return std::sqrt(sum / count);
}

/// Whether the clip leaves its first pose, and comes back to it.
bool is_loop(const ClipTimes::Span& clip) {
  std::vector<Vec3> first(clip.vertex_count);
  std::vector<Vec3> other(clip.vertex_count);
  clip.pose_at(clip.first_key, first);
  const auto away_at = [&](double time) {
    clip.pose_at(time, other);
    return difference(first, other);
  };
  const double gap = away_at(clip.last_key);
  // Uneven, so that a clip of several cycles is not met at its first pose each time.
  return std::ranges::any_of(std::array{0.47, 0.13, 0.29, 0.71, 0.89}, [&](double share) {
    const double away = away_at(std::lerp(clip.first_key, clip.last_key, share));
    return away > 1e-5 * diagonal(first) && gap <= 0.02 * away;
  });
}

}  // namespace

ClipTimes::ClipTimes(const Span& clip, double fps) : rate_(fps) {
  const double end = clip.last_key * fps;
  steps_ = rig::frames_in(clip.last_key, fps, clip.name) - 1;

  const double start = std::max(0.0, clip.first_key);
  const double length = clip.last_key - start;
  const double steps = std::max(1.0, std::round(length * fps));
  const bool whole = std::abs(length * fps - steps) <= rig::frame_slack(end);
  if (length <= 0 || (whole && start == 0) || !is_loop(clip)) return;
  start_ = start;
  steps_ = static_cast<std::size_t>(steps);
  if (whole) return;
  rate_ = steps / length;
  notes_.push_back(remark(fmt::format(
      "{}: the clip is a loop of {:.4g} seconds; to stay one, it was fitted to {} at {:g} a second",
      clip.name, length, counted(steps_, "step"), fps)));
}

}  // namespace pliant::io
