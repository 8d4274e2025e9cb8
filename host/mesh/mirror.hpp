#pragma once

#include <span>
#include <vector>

#include "pliant/geometry.hpp"

namespace pliant {

/// For each point, the one nearest to its mirror image. The mirror is the plane through the middle of their
/// box, across one of the axes, that they are most symmetric about.
std::vector<Index> mirror_images(std::span<const Vec3> points);

}  // namespace pliant
