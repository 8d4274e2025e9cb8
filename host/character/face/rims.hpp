#pragma once

#include <span>

#include "anatomy/openings.hpp"
#include "rigidity/model.hpp"

// Lids and lips that meet on the source meet on the target.

namespace pliant::character {

/// An opening that both meshes have, running and opening the same way.
struct RimPair {
  /// In the user's units.
  anatomy::Opening source;
  /// In the solve's coordinates.
  anatomy::Opening target;
  /// Whether the target has a cap across it, so that only the end of its driven skin shows where it is.
  bool capped = false;
};

/// Links each node of the target's rim to the place opposite, so that their distance changes as the source's
/// does. What the source's gap does not account for turns with `frame`. `source_vertex_of` gives the vertex
/// of each node of the source's rim.
void link_rims(const RimPair& pair, std::span<const Index> source_vertex_of, const rigidity::WideFrame& frame,
               rigidity::Model& model);

}  // namespace pliant::character
