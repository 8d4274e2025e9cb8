#pragma once

#include "rigidity/model.hpp"

// What touches stays together: ties join the sides of slits, and pieces that lie on each other.

namespace pliant::character {

/// For a target with the source's vertices: ties the two sides of each slit, so that they part as far as the
/// source's do, and not at all where the slit is only a cut for UVs.
void tie_slits(rigidity::Model& model);

/// Ties the driven pieces where they overlap or touch, as a shirt and trousers do. They part only as far as
/// the source does. Returns how many pieces were joined to others.
Index tie_pieces(const Mesh& source, const Correspondence& map, rigidity::Model& model);

}  // namespace pliant::character
