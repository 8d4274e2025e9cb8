#pragma once

#include <span>

#include "pliant/correspondence.hpp"

namespace pliant::pairing {

/// A map, and the markers that it came from.
struct Pairing {
  Correspondence map{};
  FoundMarkers markers{};
};

/// As `correspond`.
Pairing pair_meshes(const Mesh& source, const Mesh& target, std::span<const Marker> markers,
                    const CorrespondOptions& options);

}  // namespace pliant::pairing
