#pragma once

#include <span>

#include "pliant/correspondence.hpp"

namespace pliant::pairing {

/// The markers to fit with: those given, with found ones added as `search` says.
FoundMarkers complete_markers(const Mesh& source, const Mesh& target, std::span<const Marker> given,
                              MarkerSearch search, bool may_mirror);

}  // namespace pliant::pairing
