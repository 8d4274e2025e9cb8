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
  const Vec3 edge1 = corners.b - corners.a;
  const Vec3 edge2 = corners.c - corners.a;
  const Vec3 first = normalized(edge1);
  const Vec3 second = cross(corners.normal(), first);
  const double base = norm(edge1);
  const double height = dot(edge2, second);
  return {nodes, {first, second}, 1 / base, -dot(edge2, first) / (base * height), 1 / height};
}

}  // namespace pliant::rigidity
