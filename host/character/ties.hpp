#pragma once

#include "rigidity/model.hpp"

// What touches stays together. A *tie* is a link from a node to a point on an edge, and the pieces that it
// joins become one.

namespace pliant::character {

/// Ties the middle corner of each triangle that was left out for lying on a line, to its longest edge.
void tie_slivers(std::span<const Triangle> triangles, Model& model);

/// For a target with the source's vertices: ties the two sides of each slit, so that they part as far as the
/// source's do, and not at all where the slit is only a cut for UVs.
void tie_slits(Model& model);

/// Ties the driven pieces where they overlap or touch, as a shirt and trousers do. They part only as far as
/// the source does. Returns how many pieces were joined to others.
Index tie_pieces(const Mesh& source, const Correspondence& map, Model& model);

}  // namespace pliant::character
