#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/formats.hpp"

// What all outputs of named shapes share.

namespace pliant::io {

/// The names of a file's blendshapes; none if the path is empty or its format has no such thing.
std::vector<std::string> blendshapes_in(const Path& path);

/// Passes frames on to `sink`, with each vertex that is at rest as nearly as its frame can say put exactly
/// there. `mesh` has to outlive it.
std::unique_ptr<FrameSink> exact_at_rest(std::unique_ptr<FrameSink> sink, const Mesh& mesh);

/// The format's sink for the request's blendshapes, which already holds those that are to be kept.
std::unique_ptr<FrameSink> blendshape_sink(const Format& format, SinkRequest request, Notes& notes);

}  // namespace pliant::io
