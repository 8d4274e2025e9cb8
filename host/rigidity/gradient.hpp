#pragma once

#include "mesh/triangle.hpp"
#include "rigidity_tables.hpp"

namespace pliant::rigidity {

inline Vec3 in_triangle_frame(const Vec3& edge1, const Vec3& edge2, const Vec3& v) {
  return kernels::triangle_frame(edge1, edge2) * v;
}

inline kernels::RestTriangle rest_triangle(const Triangle& nodes, const Corners& corners) {
  return kernels::rest_triangle(nodes, corners.b - corners.a, corners.c - corners.a);
}

}  // namespace pliant::rigidity
