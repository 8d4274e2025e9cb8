#pragma once

#include <span>

#include "pliant/correspondence.hpp"

namespace pliant::rigidity {

/// Sets the map's alignment from the markers, or from all used vertices if there are none, and adds notes on
/// what was assumed and what looks wrong. Throws `InputError` if the markers fix no rotation.
void align(const Mesh& source, const Mesh& target, std::span<const Marker> markers, Alignment mode,
           Correspondence& map);

}  // namespace pliant::rigidity
