#pragma once

#include <memory>

#include "formats/formats.hpp"

namespace pliant::io {

/// Frames for a format that takes only assets: each becomes a blendshape, which has its name or else its turn
/// in a clip. They are all in memory until the end.
std::unique_ptr<FrameSink> shape_sink(const Format& format, const SinkRequest& request);

}  // namespace pliant::io
