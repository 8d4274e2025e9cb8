#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "mesh/surface.hpp"

namespace pliant {

/// A surface with fewer triangles, which can carry the whole one along.
class CoarseSurface {
 public:
  /// It gets about `triangles` of them. Its nodes are some of the whole's, which `vertex_of` gives.
  CoarseSurface(const Surface& whole, std::size_t triangles);

  /// The coarse node that is nearest to a node of the whole.
  [[nodiscard]] Index node_near(Index node) const;
  /// The whole's nodes, when the coarse ones are at these places.
  [[nodiscard]] std::vector<Vec3> carry(std::span<const Vec3> nodes) const;

  Surface surface;

 private:
  /// A node of the whole, along a coarse triangle's two edges and its normal.
  struct Rider {
    Index triangle = 0;
    Vec3 coordinates;
  };
  std::vector<Rider> riders_;
};

}  // namespace pliant
