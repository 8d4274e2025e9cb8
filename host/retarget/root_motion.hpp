#pragma once

#include "retarget/figure.hpp"

namespace pliant::retargeting {

/// Whether the hips go far enough along the floor for an engine to want that as root motion.
inline bool is_travel(const Body& body, const Vec3& way) {
  return std::hypot(way.x, way.z) > 0.1 * body.size;
}

/// For a clip whose tracks all have the same times, and leave the figure's root as it rests. If the hips
/// travel, the root takes their way along the floor, and the clip plays as before. A root that holds flesh is
/// left.
void move_travel_to_root(const Figure& figure, Clip& clip);

}  // namespace pliant::retargeting
