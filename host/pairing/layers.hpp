#pragma once

#include <span>
#include <vector>

#include "anatomy/exposure.hpp"
#include "mesh/regions.hpp"

namespace pliant::pairing {

/// One mesh's division into *skin*, which pairs with the other's skin, and *extras* such as teeth, eyeballs
/// and lashes, which pair only with their like.
struct Layers {
  Exposure exposure;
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

}  // namespace pliant::pairing
