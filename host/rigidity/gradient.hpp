#pragma once

#include <cmath>

#include "mesh/triangle.hpp"
#include "rigidity_tables.hpp"

namespace pliant::rigidity {

/// The coordinates of `v` along a triangle's two edges and its scaled normal. A deformation gradient takes
/// `v` to the same combination of the posed three.
inline Vec3 in_triangle_frame(const Vec3& edge1, const Vec3& edge2, const Vec3& v) {
  const Vec3 area = cross(edge1, edge2);
  const Vec3 normal = area / std::sqrt(norm(area));
  return Vec3{dot(cross(edge2, normal), v), dot(cross(normal, edge1), v), dot(area, v)} / dot(area, normal);
}

inline kernels::RestTriangle rest_triangle(const Triangle& nodes, const Corners& corners) {
  return kernels::rest_triangle(nodes, corners.b - corners.a, corners.c - corners.a);
}

}  // namespace pliant::rigidity
