#pragma once

#include <optional>
#include <span>

#include "pliant/correspondence.hpp"

namespace pliant {

Vec3 centroid(std::span<const Vec3> points);

/// Nothing if `m` has a rank below 2, and so leaves it open.
std::optional<Mat3> nearest_rotation(const Mat3& m);

/// The rotation about the centroids that best carries `from` onto `to` (Kabsch), or nothing if either set
/// lies on a line and so leaves it open.
std::optional<Mat3> fit_rotation(std::span<const Vec3> from, std::span<const Vec3> to);

/// The change of units, axes and place between two models, from matching points.
///
/// Models of unlike shape always fit best when slightly tilted, and that tilt would leak into the motion,
/// which is why quarter turns are preferred. With `mirrored`, its "rotation" is a reflection.
std::optional<Similarity> fit_alignment(std::span<const Vec3> from, std::span<const Vec3> to,
                                        Alignment mode = Alignment::kAuto, bool mirrored = false);

/// The root-mean-square distance from the mapped `from` to `to`, over that from `to` to its own centroid.
double relative_misfit(const Similarity& map, std::span<const Vec3> from, std::span<const Vec3> to);

/// `b`, and then `a`.
constexpr Similarity operator*(const Similarity& a, const Similarity& b) {
  return {a.rotation * b.rotation, a.scale * b.scale, a(b.translation)};
}
constexpr Similarity inverse(const Similarity& map) {
  const Mat3 back = transpose(map.rotation);
  return {back, 1 / map.scale, -(back * map.translation) / map.scale};
}

/// The 24 rotations that take axes to axes, the identity first.
std::span<const Mat3> quarter_turns();

/// The eigenvectors of a symmetric matrix, as the rows of a rotation, the least first.
Mat3 principal_axes(const Mat3& moments);

double degrees_between(const Mat3& a, const Mat3& b);

}  // namespace pliant
