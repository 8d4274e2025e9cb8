#pragma once

#include <optional>
#include <span>

#include "io/formats.hpp"

namespace pliant::io {

/// The turn that stands a cache's frames up as `rest` stands, if one has z up and the other y. It is `kNone`
/// if some frame stands so already, and nothing if the frames do not tell.
///
/// An exporter turns about the origin, so its frames, once turned back, are as high as the mesh is. That
/// tells them from those of a character who crawls or swims.
std::optional<QuarterTurn> turn_for(FrameSource& cache, std::span<const Vec3> rest);

}  // namespace pliant::io
