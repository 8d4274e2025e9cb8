#pragma once

#include <cstddef>
#include <functional>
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
  /// For each edge on their rims: its first vertex, the one that lies on that, and the other end of that
  /// one's edge.
  std::vector<Triangle> across_slits{};
};

/// What another mesh knows about which coincident edges are seams.
struct SeamHints {
  /// Other positions for the same vertices, in which the edges have to coincide too.
  std::span<const Vec3> twin{};
  /// Whether two triangles that meet along this direction must stay apart, under `Weld::kAuto`.
  std::function<bool(Index, Index, const Vec3&)> keep_apart{};
  /// Whether a slit that nothing else keeps apart may be a pair of lips or lids, and not a cut that was made
  /// for UVs or a hard edge. Unset, it says yes.
  std::function<bool(const Vec3& middle)> is_lips{};
};

/// Joins the ends of boundary edges that lie on each other, to within 2% of the edges there; and in any case
/// to between 1e-6 and 1e-4 of the diagonal. Closed surfaces that touch have no such edges, and stay apart.
/// `rings` are the triangles' `edge_rings`.
Welding weld_seams(std::span<const Vec3> positions, std::span<const Triangle> triangles,
                   std::span<const Index> rings, Weld mode, const SeamHints& hints = {});

}  // namespace pliant
