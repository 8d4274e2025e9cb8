#pragma once

#include <memory>

#include "formats/formats.hpp"

namespace pliant::io {

/// The stage that fits bones and shapes to frames, as `request.options.compact` asks. It keeps the frames
/// until all have come, and hands the format the asset that it made of them.
std::unique_ptr<FrameSink> fitting_sink(const SinkRequest& request);

}  // namespace pliant::io
