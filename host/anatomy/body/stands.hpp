#pragma once

#include <vector>

#include "anatomy/body/solid.hpp"
#include "mesh/surface.hpp"

namespace pliant::anatomy {

/// A way in which a character may be standing.
struct Stand {
  /// Puts its mirror plane at x = 0, its feet at y = 0 and its top at y = 1. It faces +z, or else -z.
  Similarity placing;
  /// Whether all of it mirrors itself, apart from the pieces that are set aside.
  bool is_symmetric = false;
  /// Whether it is as most files have it: with y up, and facing +z.
  bool is_usual = false;
  /// For each piece, whether it is left out of the solid, as a shield on one arm is.
  std::vector<char> is_aside;
  /// Once it is placed.
  double volume = 0;
  double merit = 0;
};

/// The likeliest first.
std::vector<Stand> find_stands(const Surface& surface);

/// The triangles of each piece; none for one that is set aside.
Pieces pieces_without(const Surface& surface, std::span<const char> is_aside);
Bounds bounds_of(std::span<const Vec3> points, const Pieces& pieces);

/// Legs are apart where the mirror plane is less deep than this share of the deepest place at that level.
/// Thighs that touch still have a groove between them.
inline constexpr double kGroove = 0.6;

}  // namespace pliant::anatomy
