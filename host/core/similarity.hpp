#pragma once

#include <optional>
#include <span>

#include "pliant/geometry.hpp"

namespace pliant {

Vec3 centroid(std::span<const Vec3> points);

/// The rotation about the centroids that best carries `from` onto `to` (Kabsch), or nothing if either set
/// lies on a line and so leaves it open.
std::optional<Mat3> fit_rotation(std::span<const Vec3> from, std::span<const Vec3> to);

/// The change of units, axes and place between two models, from matching points.
///
/// Models of unlike shape always fit best when slightly tilted, and that tilt would leak into the motion.
/// So the rotation is a whole number of quarter turns, unless a free one at least halves the misfit.
std::optional<Similarity> fit_alignment(std::span<const Vec3> from, std::span<const Vec3> to);

}  // namespace pliant
