#pragma once

#include <optional>
#include <span>

#include "formats/formats.hpp"

namespace pliant::io {

/// Whether a cache has z up where its mesh has y up, or the reverse.
struct CacheAxes {
  /// What would stand such a cache up.
  QuarterTurn remedy = QuarterTurn::kX270;
  /// Nothing if its frames do not tell.
  std::optional<bool> differ{};
  /// Whether they show signs of it all the same.
  bool doubtful = false;
};

/// An exporter turns frames about the origin, so along their own up axis they rest on the mesh's floor,
/// whatever the pose. Where the floor does not tell, the way that the character points does.
CacheAxes axes_of(FrameSource& cache, std::span<const Vec3> rest);

}  // namespace pliant::io
