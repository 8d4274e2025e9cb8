#pragma once

#include <span>
#include <vector>

#include "pliant/skin.hpp"
#include "skin/levels.hpp"

namespace pliant::skinning {

/// Joins the bones that hold anything into a tree, or into one for each piece that goes its own way, with the
/// largest first. Renumbers `influences`, one for each node of the finest level, to match. `poses` are the
/// level's frames × the bones as they were numbered.
std::vector<Skin::Joint> make_hierarchy(const Level& level, std::span<const Affine> poses,
                                        std::span<Skin::Influences> influences);

}  // namespace pliant::skinning
