#include "skin/wobble.hpp"

#include <algorithm>
#include <deque>

#include "interrupt.hpp"

namespace pliant::skinning {
namespace {

/// The vertices that are watched: each bone's most firmly held, and some more from all over.
std::vector<std::size_t> probes_of(const BoundMesh& mesh) {
  constexpr std::size_t kSpread = 256;
  std::vector<std::size_t> probes(mesh.joints.size());
  std::vector<double> firmest(probes.size());
  for (std::size_t v = 0; v < mesh.rest.size(); ++v) {
    for (const Influence& influence : mesh.influences_of(v)) {
      if (influence.weight <= firmest[influence.bone]) continue;
      firmest[influence.bone] = influence.weight;
      probes[influence.bone] = v;
    }
  }
  for (std::size_t k = 0; k < kSpread; ++k) probes.push_back(k * mesh.rest.size() / kSpread);
  return probes;
}

Transform halfway(const Transform& a, const Transform& b) {
  const Quaternion near = b.rotation.scaled(a.rotation.inner(b.rotation) < 0 ? -1 : 1);
  return {0.5 * (a.translation + b.translation),
          Quaternion{a.rotation.w + near.w, a.rotation.v + near.v}.unit(), a.scale};
}

}  // namespace

Wobble find_wobble(const Armature& armature, std::span<const Transform> keys) {
  // The cubic is trusted to within this many times its distance from the straight line.
  constexpr double kDoubt = 2;
  // Frames whose cubic bends by more than this share of a step are separate poses, with no path between them.
  constexpr double kSmooth = 0.05;
  const std::size_t joints = armature.size();
  if (joints == 0) return {};
  const std::vector<std::size_t> probes = probes_of(armature.mesh());
  const auto keys_in = [&](std::size_t frame) { return keys.subspan(frame * joints, joints); };
  const BoundMesh watched = armature.mesh().part(probes);
  const auto played = [&](std::span<const Transform> own) { return watched.posed(armature.to_poses(own)); };

  Wobble worst;
  std::deque<std::vector<Vec3>> four;
  std::vector<Transform> blended(joints);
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
