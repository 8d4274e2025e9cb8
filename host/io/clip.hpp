#pragma once

#include <filesystem>
#include <utility>

#include "io/json.hpp"
#include "pliant/io.hpp"

namespace pliant::io {

/// All the frames of a clip that a kit or a graph names, and its own rate. `key` in `json` may pick among a
/// glTF's clips.
inline std::pair<Animation, double> read_clip(const std::filesystem::path& path, const JsonView& json,
                                              const char* key, const Mesh& mesh,
                                              std::size_t most_frames = kMaxFrames) {
  AnimationReader reader({path}, {.clip = json.has(key) ? json[key].text() : "", .rest = &mesh});
  if (reader.frame_count() > most_frames) {
    fail("{}: its frames are past the limit of {}", path.string(), most_frames);
  }
  return {reader.read(), reader.fps().value_or(kDefaultFps)};
}

}  // namespace pliant::io
