#pragma once

#include <array>

#include "pliant/geometry.hpp"

namespace pliant::rig {

/// The axes of three rotations, outermost first.
using EulerOrder = std::array<int, 3>;

/// Of all the Euler angles of a rotation, in degrees and in that order, those that are nearest to `before`.
Vec3 euler_angles(const Mat3& rotation, const EulerOrder& order, const Vec3& before);

}  // namespace pliant::rig
