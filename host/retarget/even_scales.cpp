#include "retarget/even_scales.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/point_index.hpp"
#include "mesh/name.hpp"
#include "pliant/retarget.hpp"
#include "retarget/poses.hpp"

namespace pliant {
namespace {

/// The bind pose within parents. A control that holds no skin has none, and goes with a bone that it lies on.
retargeting::Transforms bound_with_controls(const Asset& asset) {
  const std::vector<Joint>& joints = asset.skeleton.joints;
  retargeting::Transforms locals = retargeting::bind_locals(asset);
  const std::vector<Affine> stored = asset.skeleton.world();
  const std::vector<Affine> bound = asset.skeleton.world(locals);
  std::vector<char> holds(joints.size());
  for (const auto& [bind, weight] : asset.binding.influences) {
    holds[asset.binding.binds[bind].joint] |= weight > 0 ? 1 : 0;
  }
  std::vector<Vec3> places;
  std::vector<Index> holders;
  for (Index j = 0; j < joints.size(); ++j) {
    if (holds[j] == 0) continue;
    places.push_back(stored[j].translation);
    holders.push_back(j);
  }
  if (holders.empty()) return locals;
  const double reach = 1e-4 * diagonal(places);
  const PointIndex index(std::move(places));
  std::vector<Affine> worlds(joints.size());
  for (Index j = 0; j < joints.size(); ++j) {
    const Affine above = joints[j].parent == kNoIndex ? Affine{} : worlds[joints[j].parent];
    const Index bone = holds[j] != 0 ? j : holders[index.nearest(stored[j].translation)];
    const bool lies_on_it =
        joints[j].is_bone && norm(stored[bone].translation - stored[j].translation) <= reach;
    if (lies_on_it && is_invertible(above)) locals[j].translation = inverse(above)(bound[bone].translation);
    worlds[j] = above * locals[j].matrix();
  }
  return locals;
}

}  // namespace

Index retargeting::first_uneven(const Skeleton& skeleton) {
  Index first = kNoIndex;
  std::vector<char> bears_bone(skeleton.joints.size());
  for (std::size_t j = bears_bone.size(); j-- > 0;) {
    const Joint& joint = skeleton.joints[j];
    const Vec3& scale = joint.rest.scale;
    const auto [least, most] = std::minmax({std::abs(scale.x), std::abs(scale.y), std::abs(scale.z)});
    if (bears_bone[j] != 0 && least > 0 && most > 1.01 * least) first = static_cast<Index>(j);
    if (joint.parent != kNoIndex && (joint.is_bone || bears_bone[j] != 0)) bears_bone[joint.parent] = 1;
  }
  return first;
}

Notes even_out_scales(Asset& character) {
  using namespace retargeting;
  validate(character);
  const Index uneven = first_uneven(character.skeleton);
  if (uneven == kNoIndex) return {};
  std::vector<Joint>& joints = character.skeleton.joints;
  const Transforms bound = bound_with_controls(character);
  const std::vector<Affine> before = character.skeleton.world(bound);
  std::vector<Affine> after(joints.size());
  // For each joint, from its old space to its new one, and its new scale over the old.
  std::vector<Affine> changes(joints.size());
  std::vector<Mat3> rescales(joints.size());
  const auto of_parent = [&](const std::vector<Affine>& maps, std::size_t j) {
    return joints[j].parent == kNoIndex ? Affine{} : maps[joints[j].parent];
  };
  for (std::size_t j = 0; j < joints.size(); ++j) {
    Transform& rest = joints[j].rest = bound[j];
    rest.translation = of_parent(changes, j)(rest.translation);
    if (is_invertible(before[j])) {
      const Vec3 sizes{std::abs(rest.scale.x), std::abs(rest.scale.y), std::abs(rest.scale.z)};
      rescales[j] = std::cbrt(sizes.x * sizes.y * sizes.z) * inverse(scaling_by(sizes));
      rest.scale = rescales[j] * rest.scale;
    }
    after[j] = of_parent(after, j) * rest.matrix();
    if (is_invertible(after[j])) changes[j] = {(inverse(after[j]) * before[j]).linear};
  }
  for (auto& [joint, inverse_bind] : character.binding.binds) inverse_bind = changes[joint] * inverse_bind;
  for (MeshObject& object : character.objects) {
    object.inverse_bind = changes[object.joint] * object.inverse_bind;
  }
  for (Clip& clip : character.clips) {
    for (auto& [target, property, interpolation, times, values] : clip.tracks) {
      if (Track::width_of(property) != 3) continue;
      const Mat3 change =
          property == Track::Property::kScale ? rescales[target] : of_parent(changes, target).linear;
      for (std::size_t i = 0; i < values.size(); i += 3) {
        const Vec3 value = change * Vec3{values[i], values[i + 1], values[i + 2]};
        std::ranges::copy(std::array{value.x, value.y, value.z}, &values[i]);
      }
    }
  }
  return {remark(fmt::format(
      "{}: {} was scaled unevenly, which would shear the limbs, so that scale is now in the joints' places",
      name_of(character.mesh, "target"), joints[uneven].name))};
}

}  // namespace pliant
