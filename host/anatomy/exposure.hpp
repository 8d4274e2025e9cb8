#pragma once

#include <cstdint>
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

/// How many axes a surface is looked along. A rough look tells what is hidden, but not how much of the sky
/// the rest sees.
enum class Look : std::uint8_t { kRough = 8, kClose = 32 };

/// The surface has to be wound outwards. Triangles whose centres lie outside `focus` get 1. Without `solids`,
/// `own` is what it would be with no other piece there.
Exposure measure_exposure(const Surface& surface, const Bounds& focus, bool solids = true,
                          Look look = Look::kClose);

}  // namespace pliant::anatomy
