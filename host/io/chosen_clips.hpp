#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/assets.hpp"

// What `--clip` stands for.

namespace pliant::io {

/// Which clip of a file to read.
struct Take {
  /// As `ReadOptions::clip`.
  std::string word{};
  /// In place of that, for a file with a rig.
  std::optional<std::size_t> number{};
};

struct ChosenClip {
  /// Empty where all the files are one animation.
  std::string name;
  /// Files or patterns.
  std::vector<Path> paths;
  Take take;
};

/// As `open_asset_file`, but perhaps from those that are open already.
using FileOpener = std::function<SharedFile(const Path&)>;

/// The names of a file's clips; none if it does not exist, or its format has no such thing.
std::vector<std::string> clips_in(const Path& path, const FileOpener& open);
/// What `options.clip` and `options.clips` make of these files. Throws `InputError` for a clip that none has.
std::vector<ChosenClip> choose_clips(const std::vector<Path>& paths, const ReadOptions& options,
                                     const FileOpener& open);

/// The clip that a take picks, with several played together where it says so. By default it is the first, or
/// all together if each moves one object of its own; none if the file is better read as its blendshapes or
/// its rest pose.
std::optional<Clip> take_clip(const ShownFile& file, const Take& take, std::optional<double> fps,
                              Notes& notes);
/// The same for a take that is not the default, with the file's own numbers.
Clip named_clip(const AssetFile& file, const Take& take, std::optional<double> fps, Notes& notes);
/// The same among the clips of several files.
Clip clip_among(const std::vector<Clip>& clips, std::string_view words);

/// Without a sequence's number.
std::string stem_of(const Path& path);

}  // namespace pliant::io
