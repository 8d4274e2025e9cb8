#pragma once

#include <algorithm>
#include <cmath>

#include "pliant/geometry.hpp"

// Signed distances to model characters with.

namespace pliant::examples {

struct Ball {
  Vec3 position;
  double radius = 0;
};

/// To the tapered capsule between two balls.
inline double capsule_distance(const Ball& a, const Ball& b, const Vec3& p) {
  const Vec3 axis = b.position - a.position;
  const double t = axis == Vec3{} ? 0 : std::clamp(dot(p - a.position, axis) / dot(axis, axis), 0.0, 1.0);
  return norm(p - a.position - t * axis) - std::lerp(a.radius, b.radius, t);
}

/// The union of two shapes, with a fillet of about this width where they meet.
inline double smooth_union(double a, double b, double fillet) {
  const double overlap = std::max(0.0, fillet - std::abs(a - b));
  return std::min(a, b) - overlap * overlap / (4 * fillet);
}

}  // namespace pliant::examples
