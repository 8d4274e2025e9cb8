#pragma once

#include <span>
#include <vector>

#include "mesh/patch_graph.hpp"

namespace pliant::anatomy {

/// A plane, as its unit normal and one of its points.
struct Plane {
  Vec3 normal;
  Vec3 point;

  [[nodiscard]] double side_of(const Vec3& p) const { return dot(p - point, normal); }
};

/// The plane about which a surface is most nearly symmetric. The patches have to be centred, and `axes` are
/// their principal axes.
Plane find_symmetry_plane(const PatchGraph& patches, const Mat3& axes);

struct MirrorMap {
  /// For each point, the one nearest to its image.
  std::vector<Index> images;
  /// Their mean distance from those images, over the diagonal.
  double misfit = 0;
};

/// Mirrors the points in the middle of their box, across the axis along which they are most symmetric.
MirrorMap find_mirror(std::span<const Vec3> points);

}  // namespace pliant::anatomy
