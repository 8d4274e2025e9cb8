#include "mesh/quarter_turn.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "points.hpp"

namespace pliant {
namespace {

Vec3 turned(const Vec3& p, QuarterTurn by) {
  switch (by) {
    case QuarterTurn::kX90:
      return {p.x, -p.z, p.y};
    case QuarterTurn::kX270:
      return {p.x, p.z, -p.y};
    case QuarterTurn::kY90:
      return {p.z, p.y, -p.x};
    case QuarterTurn::kY270:
      return {-p.z, p.y, p.x};
    case QuarterTurn::kZ90:
      return {-p.y, p.x, p.z};
    case QuarterTurn::kZ270:
      return {p.y, -p.x, p.z};
    default:
      return p;
  }
}

}  // namespace

void turn(FrameView frames, QuarterTurn by) {
  kernels::points_of(frames).visit([&](auto points) {
    for (std::size_t i = 0; i < frames.points(); ++i) points.set(i, turned(points[i], by));
  });
}

Notes quarter_turn_notes(ConstFrameView frames, std::string_view name, std::span<const Vec3> rest,
                         std::string_view rest_name) {
  if (frames.frames == 0 || frames.vertices != rest.size()) return {};
  const kernels::PointsIn pose = kernels::points_of(frames);
  // A sample tells a turn as well as all the vertices do.
  const std::size_t step = rest.size() / 4096 + 1;
  Vec3 pose_sum;
  Vec3 rest_sum;
  double count = 0;
  for (std::size_t v = 0; v < rest.size(); v += step, ++count) {
    pose_sum += pose[v];
    rest_sum += rest[v];
  }
  // 0 for the same shape, and 1 for an unrelated one.
  const auto misfit = [&](QuarterTurn by) {
    Vec3 sums;
    for (std::size_t v = 0; v < rest.size(); v += step) {
      const Vec3 p = turned(pose[v] - pose_sum / count, by);
      const Vec3 r = rest[v] - rest_sum / count;
      sums += {dot(p, r), dot(p, p), dot(r, r)};
    }
    return 1 - sums.x / std::sqrt(sums.y * sums.z);
  };
  constexpr double kMostMisfit = 0.2;
  constexpr double kRounding = 1e-9;
  double best = std::min(kMostMisfit, misfit(QuarterTurn::kNone) / 4 - kRounding);
  std::string_view remedy;
  for (const auto& [word, by] : kQuarterTurns) {
    const double fit = misfit(by);
    if (fit < best) std::tie(best, remedy) = std::pair(fit, word);
  }
  if (remedy.empty()) return {};
  std::string text = fmt::format(
      "{}: the first pose is {} turned by a quarter about {}, as when two files have different axes; unless "
      "that is meant, --turn-poses {} turns the poses back",
      name, rest_name, remedy[0], remedy);
  // A character may well start out facing sideways.
  return {Note(std::move(text), remedy[0] != 'y')};
}

}  // namespace pliant
