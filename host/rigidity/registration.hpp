#pragma once

#include <span>

#include "mesh/surface.hpp"
#include "pliant/correspondence.hpp"

namespace pliant::rigidity {

/// A source surface deformed onto a target from markers. Both are in the target's frame, at a diagonal of 1.
struct Registration {
  Registration(const Mesh& source_mesh, const Mesh& target_mesh, std::span<const Marker> markers,
               Alignment mode);

  [[nodiscard]] Vec3 from_unit(const Vec3& p) const {
    return target.bounds.centre() + target.bounds.diagonal() * p;
  }

  /// With its alignment and notes, and no pairs.
  Correspondence map;
  Surface source;
  Surface target;
};

}  // namespace pliant::rigidity
