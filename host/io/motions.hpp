#pragma once

#include <vector>

#include "io/assets.hpp"

namespace pliant::io {

/// The clips that `options` choose from these files, each with its skeleton: an asset for each run of clips
/// from one file. Their blendshapes have no offsets. A file without a mesh gets that of `character`, if that
/// is given and has its joints' names. Empty unless all the files have bones, and all the clips move some.
std::vector<Asset> read_motions(const std::vector<Path>& paths, const ReadOptions& options,
                                const Path& character, Notes& notes);

}  // namespace pliant::io
