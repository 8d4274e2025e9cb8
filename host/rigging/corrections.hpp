#pragma once

#include <span>
#include <string>

#include "pliant/rigging.hpp"
#include "rigging/fitting.hpp"
#include "rigging/hard_parts.hpp"

// A user's corrections, checked against the body. Both throw `InputError` for one that does not fit it.

namespace pliant::rigging {

/// `placing` takes the mesh to the surface's coordinates, and `name` is the mesh's.
Fitting::Moves moves_of(const RigCorrections& corrections, const Skeleton& like, const Surface& surface,
                        const Similarity& placing, const std::string& name);

/// `nodes` has the surface's node for each of the character's vertices.
void correct_holds(const RigCorrections& corrections, const Asset& character, std::span<const Index> nodes,
                   const Surface& surface, std::span<Hold> holds);

}  // namespace pliant::rigging
