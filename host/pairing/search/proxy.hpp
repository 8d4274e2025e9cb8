#pragma once

#include <optional>
#include <span>
#include <vector>

#include "anatomy/limbs.hpp"
#include "anatomy/symmetry.hpp"

namespace pliant::pairing {

using anatomy::Limb;
using anatomy::Limbs;
using anatomy::Plane;

/// A coarse stand-in for the visible part of a surface. It is centred, and has a root-mean-square radius
/// of 1.
struct Proxy {
  /// `its_surface` is wound outwards. `visible` says how much each triangle counts.
  Proxy(Surface its_surface, std::span<const double> visible, std::size_t count);

  /// Its principal axes as the rows of a rotation.
  [[nodiscard]] Mat3 axes() const;
  /// The plane about which it is most nearly symmetric.
  [[nodiscard]] Plane mirror() const { return anatomy::find_symmetry_plane(patches, axes()); }

  /// Its positions are centred and scaled too, by `placing`.
  Surface surface;
  PatchGraph patches;
  Similarity placing;
  Limbs limbs;
  /// For each node.
  std::vector<Vec3> normals;
  std::vector<char> is_visible;
};

/// A node of the source's proxy, and the one of the target's that plays its part.
struct NodePair {
  Index source = 0;
  Index target = 0;
};

}  // namespace pliant::pairing
