#pragma once

#include <span>
#include <vector>

#include "pliant/correspondence.hpp"

namespace pliant::pairing {

/// A map, and the markers that it came from.
struct Pairing {
  Correspondence map{};
  FoundMarkers markers{};
};

/// For each mesh, a flag for each face that its rig moves as its body; empty if nothing says which do.
struct Bodies {
  std::vector<char> source{};
  std::vector<char> target{};
};

/// As `correspond`.
Pairing pair_meshes(const Mesh& source, const Mesh& target, std::span<const Marker> markers,
                    const CorrespondOptions& options, const Bodies& bodies = {});

}  // namespace pliant::pairing
