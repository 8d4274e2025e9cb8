#include "retarget/poses.hpp"

#include <algorithm>

#include "core/similarity.hpp"
#include "rig/joints.hpp"

namespace pliant::retargeting {

Quaternion least_turn(const Vec3& from, const Vec3& to) {
  const Vec3 a = normalized(from);
  const Vec3 b = normalized(to);
  if (dot(a, b) > -1 + 1e-9) return Quaternion::between(a, b);
  return {0, normalized(cross(a, std::abs(a.z) < 0.9 ? Vec3{0, 0, 1} : Vec3{1, 0, 0}))};
}

Quaternion turn_between(const Vec3& from, const Vec3& to, const Vec3& second_from, const Vec3& second_to) {
  const Quaternion swing = least_turn(from, to);
  const Vec3 axis = normalized(to);
  const Vec3 a = square_to(axis, swing(second_from));
  const Vec3 b = square_to(axis, second_to);
  const double half = std::atan2(dot(axis, cross(a, b)), dot(a, b)) / 2;
  return Quaternion{std::cos(half), std::sin(half) * axis}.unit() * swing;
}

Vec3 mirror_below(const Vec3& scale) {
  const auto sign = [](double a, double b) { return (a < 0) == (b < 0) ? 1.0 : -1.0; };
  return {sign(scale.y, scale.z), sign(scale.x, scale.z), sign(scale.x, scale.y)};
}

Transform composed(const Transform& parent, const Transform& local) {
  const Quaternion turn = local.rotation.unit();
  return {parent.translation + parent.rotation(by_axis(parent.scale, local.translation)),
          parent.rotation * Quaternion{turn.w, by_axis(mirror_below(parent.scale), turn.v)},
          by_axis(parent.scale, local.scale)};
}

Transforms composed(const Skeleton& skeleton, std::span<const Transform> locals, const Transform& scene) {
  Transforms all(locals.size());
  for (std::size_t j = 0; j < all.size(); ++j) {
    const Index parent = skeleton.joints[j].parent;
    all[j] = composed(parent == kNoIndex ? scene : all[parent], locals[j]);
  }
  return all;
}

Transforms bind_locals(const Asset& asset) {
  const std::vector<Affine> bound = rig::bind_matrices(asset);
  Transforms locals = asset.rest_pose().joints;
  for (std::size_t j = 0; j < locals.size(); ++j) {
    const Index parent = asset.skeleton.joints[j].parent;
    const Affine local = parent == kNoIndex ? bound[j] : inverse(bound[parent]) * bound[j];
    const Affine unscaled{local.linear * inverse(scaling_by(locals[j].scale)), local.translation};
    if (!is_invertible(unscaled) || determinant(unscaled.linear) < 0) continue;
    locals[j].translation = local.translation;
    const Transform own = Transform::of(unscaled);
    locals[j].rotation = own.rotation;
    // Less than this is the rounding of the file's matrices.
    if (norm(own.scale - Vec3{1, 1, 1}) > 1e-4) locals[j].scale = by_axis(locals[j].scale, own.scale);
  }
  return locals;
}

std::vector<Transforms> sample_locals(const Asset& asset) {
  constexpr std::size_t kSamples = 120;
  const Pose rest = asset.rest_pose();
  if (asset.clips.empty()) return {rest.joints};
  std::vector<Transforms> poses;
  for (std::size_t s = 0; s < kSamples; ++s) {
    const double along = (static_cast<double>(s) + 0.5) / kSamples * static_cast<double>(asset.clips.size());
    const Clip& clip = asset.clips[static_cast<std::size_t>(along)];
    Pose pose = rest;
    sample(clip, (along - std::floor(along)) * clip.duration, pose);
    poses.push_back(std::move(pose.joints));
  }
  return poses;
}

Transforms mean_of(std::span<const Transforms> poses) {
  Transforms mean = poses[0];
  for (std::size_t j = 0; j < mean.size(); ++j) {
    Vec3 places;
    Quaternion turns{0};
    for (const Transforms& pose : poses) {
      places += pose[j].translation;
      const Quaternion turn = pose[j].rotation.unit().scaled(turns.inner(pose[j].rotation) < 0 ? -1 : 1);
      turns = {turns.w + turn.w, turns.v + turn.v};
    }
    mean[j].translation = places / static_cast<double>(poses.size());
    mean[j].rotation = turns.unit();
  }
  return mean;
}

}  // namespace pliant::retargeting
