#pragma once

#include <vector>

#include "mesh/surface.hpp"

namespace pliant {

/// How much of the sky each triangle's front sees, from 0 to 1, with directions weighed as light would be.
struct Exposure {
  /// Past its own piece alone, so that skin under clothes counts as open, and the inside of a mouth does not.
  std::vector<double> own;
  /// Past all pieces.
  std::vector<double> all;
};

/// The surface has to be wound outwards. Triangles whose centres lie outside `focus` get 1.
Exposure measure_exposure(const Surface& surface, const Bounds& focus);

}  // namespace pliant
