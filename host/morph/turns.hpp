#pragma once

#include <span>
#include <vector>

#include "mesh/surface.hpp"
#include "morph/plan.hpp"

namespace pliant::morph {

/// How each triangle gets from its place in the surface to that in `goals`, which has a point for each node.
/// Neighbours turn the same way round, even where that is the long way.
std::vector<Turning> find_turns(const Surface& surface, std::span<const Vec3> goals);

}  // namespace pliant::morph
