#include "skin/wobble.hpp"

#include <algorithm>
#include <deque>

#include "interrupt.hpp"

namespace pliant::skinning {
namespace {

/// The vertices that are watched: each bone's most firmly held, and some more from all over.
std::vector<std::size_t> probes_of(const Binding& binding) {
  constexpr std::size_t kSpread = 256;
  std::vector<std::size_t> probes(binding.joints.size());
  std::vector<double> firmest(probes.size());
  for (std::size_t v = 0; v < binding.rest.size(); ++v) {
    for (const Hold& hold : binding.holds_of(v)) {
      if (hold.weight <= firmest[hold.bone]) continue;
      firmest[hold.bone] = hold.weight;
      probes[hold.bone] = v;
    }
  }
  for (std::size_t k = 0; k < kSpread; ++k) probes.push_back(k * binding.rest.size() / kSpread);
  return probes;
}

Key halfway(const Key& a, const Key& b) {
  const Rotation near = b.rotation.scaled(a.rotation.inner(b.rotation) < 0 ? -1 : 1);
  return {0.5 * (a.translation + b.translation),
          Rotation{a.rotation.w + near.w, a.rotation.v + near.v}.unit()};
}

}  // namespace

Wobble find_wobble(const Skeleton& skeleton, std::span<const Key> keys) {
  // The cubic is trusted to within this many times its distance from the straight line.
  constexpr double kDoubt = 2;
  // Frames whose cubic bends by more than this share of a step are separate poses, with no path between them.
  constexpr double kSmooth = 0.05;
  const std::size_t joints = skeleton.size();
  if (joints == 0) return {};
  const std::vector<std::size_t> probes = probes_of(skeleton.binding());
  const auto keys_in = [&](std::size_t frame) { return keys.subspan(frame * joints, joints); };
  const auto played = [&](std::span<const Key> own) {
    const std::vector<Affine> poses = skeleton.to_poses(own);
    std::vector<Vec3> points(probes.size());
    std::ranges::transform(probes, points.begin(),
                           [&](std::size_t v) { return skeleton.binding().posed(v, poses); });
    return points;
  };

  Wobble worst;
  std::deque<std::vector<Vec3>> four;
  std::vector<Key> blended(joints);
  for (std::size_t last = 0; last < keys.size() / joints; ++last) {
    check_interrupt();
    four.push_back(played(keys_in(last)));
    if (four.size() < 4) continue;
    std::ranges::transform(keys_in(last - 2), keys_in(last - 1), blended.begin(), halfway);
    const std::vector<Vec3> shown = played(blended);
    double off = 0;
    double bend = 0;
    double step = 0;
    for (std::size_t p = 0; p < probes.size(); ++p) {
      const Vec3 straight = 0.5 * (four[1][p] + four[2][p]);
      const Vec3 curve = (straight - 0.5 * (four[0][p] + four[3][p])) / 8;
      off = std::max(off, norm(shown[p] - straight - curve));
      bend = std::max(bend, norm(curve));
      step = std::max(step, norm(four[2][p] - four[1][p]));
    }
    if (bend < kSmooth * step && off > kDoubt * bend && off > worst.distance) worst = {off, last - 2};
    four.pop_front();
  }
  return worst;
}

}  // namespace pliant::skinning
