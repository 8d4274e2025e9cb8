#include "skin/binding.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace pliant::skinning {

Binding::Binding(const Skin& skin) : rest(skin.rest), joints(skin.joints) {
  if (rest.empty() || joints.empty() || joints.size() > kMaxBones || skin.influences.size() != rest.size()) {
    fail("a skin needs vertices, influences for each, and 1 to {} joints", kMaxBones);
  }
  for (Index j = 0; j < joints.size(); ++j) {
    if ((joints[j].parent != kNoIndex && joints[j].parent >= j) || !is_finite(joints[j].position)) {
      fail("joint {} of the skin comes before its parent, or has no finite position", j);
    }
  }
  for (std::size_t v = 0; v < rest.size(); ++v) {
    const auto& [bones, weights] = skin.influences[v];
    double total = 0;
    for (std::size_t k = 0; k < bones.size(); ++k) {
      if (weights[k] == 0) continue;
      if (bones[k] >= joints.size()) {
        fail("vertex {} of the skin has bone {} of {}", v, bones[k], joints.size());
      }
      holds.push_back({bones[k], 0, weights[k], rest[v]});
      total += weights[k];
    }
    if (!(std::abs(total - 1) < 1e-5) || !is_finite(rest[v])) {
      fail("vertex {} of the skin is not finite, or its weights do not add up to 1", v);
    }
    starts.push_back(holds.size());
  }
}

Vec3 Binding::posed(std::size_t v, std::span<const Affine> poses) const {
  Vec3 sum;
  for (const Hold& hold : holds_of(v)) sum += hold.weight * poses[hold.bone](hold.rest);
  return holds_of(v).empty() ? rest[v] : sum;
}

Mat3 Binding::to_stored(std::size_t v) const {
  if (!holds_of(v).empty()) return inverse(axes[holds_of(v)[0].axes]);
  if (unheld_axes.empty()) return {};
  const Mat3& own = axes[unheld_axes[v]];
  return is_invertible({own}) ? inverse(own) : 0 * Mat3{};
}

Mat3 Binding::carrier(std::size_t v, std::span<const Affine> poses) const {
  const std::span<const Hold> own = holds_of(v);
  if (own.empty()) return unheld_axes.empty() ? Mat3{} : axes[unheld_axes[v]] * to_stored(v);
  Mat3 sum = 0 * Mat3{};
  for (const Hold& hold : own) {
    const Mat3& turn = poses[hold.bone].linear;
    sum = sum + hold.weight * (hold.axes == own[0].axes ? turn : turn * axes[hold.axes] * to_stored(v));
  }
  return sum;
}

}  // namespace pliant::skinning
