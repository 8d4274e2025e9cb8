#pragma once

#include <span>
#include <vector>

#include "pliant/asset.hpp"

// Whole poses of a skeleton, composed as the kernel composes them.

namespace pliant::retargeting {

/// One for each joint: within its parent, or in the scene once they are `composed`.
using Transforms = std::vector<Transform>;

constexpr Vec3 by_axis(const Vec3& a, const Vec3& b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
constexpr Vec3 over_axis(const Vec3& a, const Vec3& b) { return {a.x / b.x, a.y / b.y, a.z / b.z}; }
inline double degrees_apart(const Vec3& a, const Vec3& b) {
  return std::atan2(norm(cross(a, b)), dot(a, b)) / kDegree;
}
inline double degrees_apart(const Quaternion& a, const Quaternion& b) {
  return 2 * std::acos(std::min(1.0, std::abs(a.inner(b)))) / kDegree;
}
/// The least turn between two directions of any length. If they are opposite it is some half turn.
Quaternion least_turn(const Vec3& from, const Vec3& to);
/// The turn that lays one direction on another, and then brings a second pair as near as it can.
Quaternion turn_between(const Vec3& from, const Vec3& to, const Vec3& second_from, const Vec3& second_to);
/// The part of `v` that is square to a unit vector.
constexpr Vec3 square_to(const Vec3& axis, const Vec3& v) { return v - dot(v, axis) * axis; }

/// The signs that a rotation's x, y and z take below a joint of this scale.
Vec3 mirror_below(const Vec3& scale);
/// Scales compose axis by axis, so there is never a shear.
Transform composed(const Transform& parent, const Transform& local);
Transforms composed(const Skeleton& skeleton, std::span<const Transform> locals, const Transform& scene);

/// The pose that the mesh was bound in, within parents.
Transforms bind_locals(const Asset& asset);
/// A hundred or so of the clips' frames, evenly spread. Without a clip, the rest pose.
std::vector<Transforms> sample_locals(const Asset& asset);
Transforms mean_of(std::span<const Transforms> poses);

}  // namespace pliant::retargeting
