#pragma once

#include <optional>
#include <span>

#include "pliant/correspondence.hpp"

namespace pliant {

Vec3 centroid(std::span<const Vec3> points);

/// The rotation about the centroids that best carries `from` onto `to` (Kabsch), or nothing if either set
/// lies on a line and so leaves it open.
std::optional<Mat3> fit_rotation(std::span<const Vec3> from, std::span<const Vec3> to);

/// The change of units, axes and place between two models, from matching points.
///
/// Models of unlike shape always fit best when slightly tilted, and that tilt would leak into the motion,
/// which is why quarter turns are preferred.
std::optional<Similarity> fit_alignment(std::span<const Vec3> from, std::span<const Vec3> to,
                                        Alignment mode = Alignment::kAuto);

/// The root-mean-square distance from the mapped `from` to `to`, over that from `to` to its own centroid.
double relative_misfit(const Similarity& map, std::span<const Vec3> from, std::span<const Vec3> to);

double degrees_between(const Mat3& a, const Mat3& b);

}  // namespace pliant
