#include "skin/armature.hpp"

#include <ranges>

#include "core/fail.hpp"
#include "mesh/name.hpp"
#include "rig/joints.hpp"
#include "rig/rounding.hpp"

namespace pliant::skinning {
namespace {

using rig::as_floats;
using rig::rounded;

constexpr std::size_t kMostOwnBones = 2048;

Quaternion stored(const Quaternion& turn, bool packed) {
  if (!packed) return {static_cast<float>(turn.w), as_floats(turn.v)};
  return {rounded(turn.w, 1 / rig::kRotationSteps), rounded(turn.v, 1 / rig::kRotationSteps)};
}

/// A fit that goes past the limit has frames that no joint could make, and is believed less the further it
/// goes. At half a turn nothing is left of it, so nothing jumps there.
Quaternion within_limit(const Quaternion& turn, const Quaternion& rest, double limit) {
  const Quaternion away = rest.inverse() * turn;
  const Vec3 vector = away.scaled(away.w < 0 ? -1 : 1).vector();
  const double degrees = norm(vector) / kDegree;
  if (degrees <= limit) return turn;
  return rest * Quaternion::of(rotation_about(vector, limit * (180 - degrees) / (180 - limit) * kDegree));
}

/// For each joint, whether it is the bone that some vertex goes with. A mesh without a skin, such as a hat,
/// goes with the bone that it hangs from.
std::vector<char> holding_bones(const Asset& asset, std::span<const Index> above) {
  std::vector<char> holding(above.size());
  const auto mark = [&](Index joint) {
    const Index bone = asset.skeleton.joints[joint].is_bone ? joint : above[joint];
    if (bone != kNoIndex) holding[bone] = 1;
  };
  for (const Binding::Influence& influence : asset.binding.influences) {
    mark(asset.binding.binds[influence.bind].joint);
  }
  for (const MeshObject& object : asset.objects) {
    for (std::size_t v = object.first_vertex; v < object.end_vertex; ++v) {
      if (asset.binding.of(v).empty()) mark(object.joint);
    }
  }
  return holding;
}

std::vector<Index> bones_to_move(const Asset& asset, Joints joints) {
  const std::vector<Index> above = rig::parent_bones(asset.skeleton);
  const std::vector<char> holding = holding_bones(asset, above);
  std::vector<std::size_t> branches(above.size());
  for (std::size_t j = above.size(); j-- > 0;) {
    if ((holding[j] != 0 || branches[j] > 0) && above[j] != kNoIndex) ++branches[above[j]];
  }
  std::vector<char> needed(above.size());
  std::vector<Index> bones;
  for (Index j = 0; j < above.size(); ++j) {
    const bool is_between =
        branches[j] > 1 || (branches[j] == 1 && above[j] != kNoIndex && needed[above[j]] != 0);
    if (joints == Joints::kLoose ? !asset.skeleton.joints[j].is_bone : holding[j] == 0 && !is_between) {
      continue;
    }
    needed[j] = 1;
    bones.push_back(j);
  }
  if (joints == Joints::kLoose) return bones;
  const std::string name = name_of(asset.mesh, "mesh");
  if (bones.empty()) fail("{}: it has no skin for --bones target to pose; --bones N fits a new one", name);
  if (bones.size() > kMostOwnBones) {
    fail("{}: its joints are past the limit of {} for --bones target", name, kMostOwnBones);
  }
  return bones;
}

}  // namespace

Armature::Armature(const Asset& asset, Joints joints, const retargeting::Figure* figure)
    : bones_(bones_to_move(asset, joints)), mesh_(asset, bones_), joints_(joints) {
  const std::vector<Affine> world = asset.skeleton.world();
  for (std::size_t b = 0; b < size(); ++b) {
    const Joint& joint = asset.skeleton.joints[bones_[b]];
    if (!is_invertible(world[bones_[b]])) {
      fail("{}: the joint {} has a scale of 0, so it cannot be posed", name_of(asset.mesh, "mesh"),
           joint.name);
    }
    const Index parent = mesh_.joints[b].parent;
    Affine above = joint.parent == kNoIndex ? Affine{} : world[joint.parent];
    if (parent != kNoIndex) {
      above = joint.parent == bones_[parent] ? Affine{} : inverse(rests_[parent].world) * above;
    }
    rests_.push_back({parent, above, joint.rest, world[bones_[b]]});
  }
  double total = 0;
  for (std::size_t v = 0; v < mesh_.rest.size(); ++v) {
    for (const Influence& influence : mesh_.influences_of(v)) {
      rests_[influence.bone].load += influence.weight;
      rests_[influence.bone].moment += influence.weight * influence.rest;
      total += influence.weight;
    }
  }
  for (Rest& rest : rests_) {
    rest.load /= total;
    rest.moment = rest.moment / total;
  }
  if (figure != nullptr) follow(*figure);
}

void Armature::follow(const retargeting::Figure& figure) {
  constexpr double kThumb = 70;
  constexpr double kFinger = 120;
  const retargeting::Body& body = figure.body;
  std::vector<double> limits(body.parents.size());
  for (const retargeting::LimbPair& pair : figure.limbs) {
    for (const retargeting::Limb& limb : pair.sides) {
      for (const Index j : limb.thumb) limits[j] = kThumb;
      for (const Index j : limb.fingers | std::views::join) limits[j] = kFinger;
    }
  }
  const std::vector<Index> above = rig::parent_bones(body.skeleton);
  for (std::size_t b = 0; b < size(); ++b) {
    const Index j = bones_[b];
    const bool is_loose =
        body.has(j) && (j == body.top() || !body.has(above[j] == kNoIndex ? body.top() : above[j]));
    if (is_loose) mesh_.joints[b].parent = kNoIndex;
    if (!slides(b)) rests_[b].limit = limits[j];
  }
}

Affine Armature::space_of(std::size_t bone, std::span<const Affine> worlds) const {
  const Index parent = rests_[bone].parent;
  return parent == kNoIndex ? rests_[bone].above : worlds[parent] * rests_[bone].above;
}

Vec3 Armature::centroid_in(std::span<const Affine> poses) const {
  Vec3 sum;
  for (std::size_t b = 0; b < size(); ++b) {
    sum += poses[b].linear * rests_[b].moment + rests_[b].load * poses[b].translation;
  }
  return sum;
}

void Armature::to_keys(std::span<const Affine> poses, double step, std::span<Transform> keys) const {
  // Each joint is taken from its parent as that was rounded, so that roundings do not add up along a limb.
  std::vector<Affine> worlds(size());
  for (std::size_t b = 0; b < size(); ++b) {
    const Transform& rest = rests_[b].local;
    const Affine space = space_of(b, worlds);
    const Affine local = inverse(space) * poses[b] * rests_[b].world;
    Quaternion turn = Quaternion::of(local.linear * inverse(scaling_by(rest.scale)));
    if (rests_[b].limit > 0) {
      // From where its parent was fitted, so that it does not make up for what that gave back.
      const Index parent = rests_[b].parent;
      const Affine fitted =
          inverse(poses[parent] * rests_[parent].world * rests_[b].above) * poses[b] * rests_[b].world;
      turn = within_limit(Quaternion::of(fitted.linear * inverse(scaling_by(rest.scale))),
                          rest.rotation.unit(), rests_[b].limit);
    }
    keys[b] = {slides(b) ? as_floats(rounded(local.translation, joints_ == Joints::kLoose ? step : 0))
                         : rest.translation,
               stored(turn, step > 0), rest.scale};
    worlds[b] = space * keys[b].matrix();
  }
  if (joints_ == Joints::kLoose) return;
  // Closing the joints has moved the mesh a little, which the roots take back.
  const Vec3 shift = centroid_in(poses) - centroid_in(to_poses(keys));
  for (std::size_t b = 0; b < size(); ++b) {
    if (rests_[b].parent == kNoIndex) {
      keys[b].translation = as_floats(keys[b].translation + inverse(rests_[b].above.linear) * shift);
    }
  }
}

std::vector<Affine> Armature::to_poses(std::span<const Transform> keys) const {
  std::vector<Affine> poses(size());
  for (std::size_t b = 0; b < size(); ++b) poses[b] = space_of(b, poses) * keys[b].matrix();
  for (std::size_t b = 0; b < size(); ++b) poses[b] = poses[b] * inverse(rests_[b].world);
  return poses;
}

}  // namespace pliant::skinning
