#pragma once

#include <span>

#include "pliant/correspondence.hpp"

namespace pliant::rigidity {

/// Whether the markers, or all used vertices if there are none, clearly show the target to be a mirror image.
bool is_reflection(const Mesh& source, const Mesh& target, std::span<const Marker> markers);

/// Sets the map's alignment from the markers, or from all used vertices if there are none, and adds notes on
/// what was assumed and what looks wrong. Throws `InputError` if the markers fix no rotation.
void align(const Mesh& source, const Mesh& target, std::span<const Marker> markers, Alignment mode,
           bool may_mirror, Correspondence& map);

}  // namespace pliant::rigidity
