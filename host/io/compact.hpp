#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "formats/formats.hpp"

// What an output makes of the options for engines, before any format sees them.

namespace pliant::io {

// Each throws `InputError` for what does not go together, or does not suit the path.
void check_compact(const Path& path, const WriteOptions& options);
void check_instances(const Path& path, const Instances& instances, const Mesh& mesh);
/// A format that has no clips gets a note on where each starts.
void check_clips(const Path& path, const WriteOptions& options, std::size_t frame_count, Notes& notes);

/// A sentence on what was stored, and its error.
std::string describe(const Compaction& compaction);

}  // namespace pliant::io
