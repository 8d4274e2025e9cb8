#pragma once

#include <string>
#include <vector>

#include "io/formats.hpp"

namespace pliant::io {

struct ChosenClip {
  /// Empty where all the files are one animation.
  std::string name;
  /// Files or patterns, and what to give each as `ReadOptions::clip`.
  std::vector<Path> paths;
  std::string take;
};

/// What `options.clip` and `options.clips` make of these files. Throws `InputError` for a clip that none has.
std::vector<ChosenClip> choose_clips(const std::vector<Path>& paths, const ReadOptions& options);

/// What a file calls the clip that `take` picks; or, where it has no name, the file's own.
std::string name_of_clip(const Path& path, const std::string& take);

}  // namespace pliant::io
