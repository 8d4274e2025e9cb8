#include "retarget/side_tracks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "retarget/curve.hpp"
#include "rig/clips.hpp"

namespace pliant::retargeting {
namespace {

/// Exporters key every scale, with the noise of a decomposed matrix.
constexpr double kScaleNoise = 1e-3;

void add_scale(const Plan& plan, const Track& track, std::span<const double> times, Clip& result) {
  const Vec3& rest = plan.source.body.skeleton.joints[track.target].rest.scale;
  const auto growth_at = [&](double time) {
    const std::array<double, 4> value = rig::value_at(track, time);
    return over_axis({value[0], value[1], value[2]}, rest);
  };
  const auto grows = [&](double time) { return norm(growth_at(time) - Vec3{1, 1, 1}) > kScaleNoise; };
  if (!is_finite(growth_at(0)) || !(rig::moves(track) ? std::ranges::any_of(track.times, grows) : grows(0))) {
    return;
  }
  // Those below a joint grow with it, so only the first that follows it takes its scale.
  const std::vector<Index>& order = plan.target.body.order;
  const auto follower = std::ranges::find_if(order, [&](Index j) {
    const auto& [link, twist, is_optional, is_kept] = plan.drives[j];
    return (link.share < 0.5 ? link.first : link.second) == track.target && twist == Vec3{} && !is_kept;
  });
  if (follower == order.end()) return;
  const Mat3 axes =
      (plan.pose[*follower].rotation.inverse() * plan.source.body.pose[track.target].rotation).matrix();
  const Mat3 shares{by_axis(axes.x, axes.x), by_axis(axes.y, axes.y), by_axis(axes.z, axes.z)};
  const Vec3& own = plan.target.body.skeleton.joints[*follower].rest.scale;
  Curve curve(*follower, Track::Property::kScale, 1e-5 * norm(own));
  for (const double time : times) {
    const Vec3 scale = by_axis(own, shares * growth_at(time));
    curve.add(time, {scale.x, scale.y, scale.z});
  }
  result.tracks.push_back(curve.finish());
}

bool leaves_rest(const Plan::Shape& shape, const Track& track) {
  return rig::moves(track) || rig::value_at(track, 0)[0] != shape.weight;
}

}  // namespace

void add_side_tracks(const Plan& plan, const Clip& clip, std::span<const double> times, Clip& result) {
  for (const Track& track : clip.tracks) {
    if (track.property == Track::Property::kScale) add_scale(plan, track, times, result);
    if (track.property != Track::Property::kWeight || !leaves_rest(plan.shapes[track.target], track)) {
      continue;
    }
    for (const Index shape : plan.shapes[track.target].namesakes) {
      result.tracks.emplace_back(track).target = shape;
    }
  }
  const std::size_t count = result.tracks.size();
  for (const auto& [repeat, original] : plan.repeats) {
    for (std::size_t t = 0; t < count; ++t) {
      if (result.tracks[t].target != original || result.tracks[t].property == Track::Property::kWeight) {
        continue;
      }
      Track copy = result.tracks[t];
      copy.target = repeat;
      result.tracks.push_back(std::move(copy));
    }
  }
}

Notes lost_shapes(const Plan& plan, std::span<const Clip> clips) {
  constexpr std::size_t kShown = 4;
  std::set<std::string> lost;
  for (const Clip& clip : clips) {
    for (const Track& track : clip.tracks) {
      if (track.property != Track::Property::kWeight) continue;
      const Plan::Shape& shape = plan.shapes[track.target];
      if (shape.namesakes.empty() && rig::moves(track)) lost.insert(shape.name);
    }
  }
  if (lost.empty()) return {};
  const auto end = std::next(lost.begin(), static_cast<std::ptrdiff_t>(std::min(lost.size(), kShown)));
  return {fmt::format("{}: it lacks {} that {} moves, so that is left out: {}{}", plan.target.body.name,
                      counted(lost.size(), "blendshape"), plan.source.body.name,
                      fmt::join(lost.begin(), end, ", "), lost.size() > kShown ? ", ..." : "")};
}

}  // namespace pliant::retargeting
