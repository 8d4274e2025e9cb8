#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "mesh/surface.hpp"
#include "sparse.hpp"

namespace pliant {

/// A surface as patches of about one size, whatever its triangles are like. They all hang together: pieces
/// are joined where they touch, or else where they are nearest.
struct PatchGraph {
  /// There are about `count`. `weights` is empty, or says how much each triangle's area counts.
  PatchGraph(const Surface& surface, std::size_t count, std::span<const double> weights = {});

  [[nodiscard]] std::size_t size() const { return centres.size(); }
  /// How far each patch is from the nearest of these, along the surface; infinite beyond `reach`.
  [[nodiscard]] std::vector<double> distances_from(std::span<const Index> patches,
                                                   double reach = Bounds::kFar) const;
  /// Moves, turns and scales the patches.
  void transform(const Similarity& map);

  std::vector<Vec3> centres;
  /// Mean normals, so they are short where the surface is thin or creased.
  std::vector<Vec3> normals;
  /// These sum to 1.
  std::vector<double> areas;
  /// Each patch's neighbours, and how far away they are.
  kernels::SparseMatrix graph;
  /// About how far apart neighbours are.
  double spacing = 0;

  /// For each of the surface's nodes.
  std::vector<Index> patch_of;
  /// The part of a triangle that lies in one patch. A triangle's parts are adjacent in the list.
  struct Part {
    Index triangle = 0;
    Index patch = 0;
    double area = 0;
  };
  std::vector<Part> parts;
};

}  // namespace pliant
