#pragma once

#include "mesh/triangle.hpp"
#include "rigidity_tables.hpp"

namespace pliant::rigidity {

inline kernels::RestTriangle rest_triangle(const Triangle& nodes, const Corners& corners) {
  return kernels::rest_triangle(nodes, corners.b - corners.a, corners.c - corners.a);
}

}  // namespace pliant::rigidity
