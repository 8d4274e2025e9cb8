#pragma once

#include <span>
#include <vector>

#include "pliant/geometry.hpp"

namespace pliant::anatomy {

struct Mirror {
  /// For each point, the one nearest to its image.
  std::vector<Index> images;
  /// Their mean distance from those images, over the diagonal.
  double misfit = 0;
};

/// The plane through the middle of the points' box, across one of the axes, that they are most symmetric
/// about.
Mirror find_mirror(std::span<const Vec3> points);

}  // namespace pliant::anatomy
