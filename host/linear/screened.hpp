#pragma once

#include <span>

#include "pliant/geometry.hpp"

namespace pliant::linear {

/// Smooths values over a surface, each point's over its own length. They have a row for each point.
void smooth_over(std::span<const Vec3> points, std::span<const Triangle> triangles,
                 std::span<const double> lengths, std::span<float> values);

}  // namespace pliant::linear
