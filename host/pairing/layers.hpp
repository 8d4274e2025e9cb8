#pragma once

#include <span>
#include <vector>

#include "anatomy/exposure.hpp"
#include "mesh/regions.hpp"
#include "pliant/correspondence.hpp"

// Which parts of two meshes may pair: as their layers say, or as the user chose.

namespace pliant::pairing {

/// One mesh's division into *skin*, which pairs with the other's skin, and *extras* such as teeth, eyeballs
/// and lashes, which pair only with their like.
struct Layers {
  anatomy::Exposure exposure;
  /// For each piece.
  std::vector<char> is_extra;
};

/// The piece that has nearly all of these nodes, or `kNoIndex`.
Index piece_with_most(const Surface& surface, std::span<const Index> nodes);

/// On a face, every piece with no marked node is an extra. Otherwise only the small and hidden ones are. For
/// `solids`, see `measure_exposure`.
Layers find_layers(const Surface& surface, std::span<const Index> marked, const Bounds& focus, bool face,
                   bool solids);

/// For each extra of `target`, the extra of `source` that has nearly its place, size and shape, or
/// `kNoIndex`.
std::vector<Index> match_extras(const Surface& source, const Layers& source_layers, const Surface& target,
                                const Layers& target_layers);

/// A flag for each triangle of `triangulate(source)`: whether the options' parts and mask let it drive. Empty
/// if they give neither.
std::vector<char> chosen_triangles(const Mesh& source, const CorrespondOptions& options);

}  // namespace pliant::pairing
