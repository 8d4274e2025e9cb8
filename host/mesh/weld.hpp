#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "pliant/rigidity.hpp"

namespace pliant {

/// For each point, the lowest index of a point with exactly the same coordinates.
std::vector<Index> equal_points(std::span<const Vec3> points);

struct Welding {
  /// For each vertex, the lowest index of those it is joined with.
  std::vector<Index> representative;
  /// Slits that `Weld::kAuto` left open.
  std::size_t slits = 0;
};

/// Joins the ends of boundary edges that lie on each other, to within 1e-6 of the diagonal.
///
/// Only boundary edges are joined, so closed surfaces that touch stay apart. If `twin` holds other positions
/// for the same vertices, the edges have to coincide there too.
Welding weld_seams(std::span<const Vec3> positions, std::span<const Triangle> triangles, Weld mode,
                   std::span<const Vec3> twin = {});

}  // namespace pliant
