#pragma once

#include <vector>

#include "mesh/surface.hpp"

namespace pliant::anatomy {

/// Skin that sees less of the sky than this is hidden, as the inside of a mouth is.
inline constexpr double kHidden = 0.2;

/// How much of the sky each triangle's front sees, from 0 to 1, with directions weighed as light would be.
struct Exposure {
  /// Past its own piece and small round ones such as eyeballs. So skin under hair or clothes counts as open,
  /// and a mouth's inside or an eye's socket does not.
  std::vector<double> own;
  /// Past all pieces.
  std::vector<double> all;
};

/// The surface has to be wound outwards. Triangles whose centres lie outside `focus` get 1. Without `solids`,
/// `own` is what it would be with no other piece there.
Exposure measure_exposure(const Surface& surface, const Bounds& focus, bool solids = true);

}  // namespace pliant::anatomy
