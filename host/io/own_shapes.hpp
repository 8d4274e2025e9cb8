#pragma once

#include <memory>

#include "formats/formats.hpp"

namespace pliant::io {

/// Writes the file that the request's mesh came from, with the frames as further blendshapes. Null if that is
/// no file of objects and joints, or the mesh is no longer as it was read.
std::unique_ptr<FrameSink> own_file_sink(const Format& format, const SinkRequest& request);

}  // namespace pliant::io
