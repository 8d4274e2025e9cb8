#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/similarity.hpp"

namespace pliant::morph {

/// The points about `centre`, and the length of the longest.
inline double centre_on(const Vec3& centre, std::span<Vec3> points) {
  double radius = 0;
  for (Vec3& p : points) {
    p -= centre;
    radius = std::max(radius, std::hypot(p.x, p.y, p.z));
  }
  return radius;
}

inline void shrink(double radius, std::span<Vec3> points) {
  for (Vec3& p : points) p = radius > 0 ? p / radius : Vec3{};
}

/// Section 4.1 of the paper: a mean of 0 and a radius of 1. Points that coincide all become 0.
inline void normalize(std::span<Vec3> points) { shrink(centre_on(centroid(points), points), points); }

}  // namespace pliant::morph
