#pragma once

#include <filesystem>
#include <utility>

#include "files/json.hpp"
#include "pliant/io.hpp"

namespace pliant::io {

/// All the frames of a clip that a kit or a graph names, and its own rate. `key` in `json` may pick among a
/// glTF's clips. What was left out of it goes into the mesh's notes.
inline std::pair<Animation, double> read_clip(const std::filesystem::path& path, const JsonView& json,
                                              const char* key, Mesh& mesh,
                                              std::size_t most_frames = kMaxFrames) {
  AnimationReader reader({path}, {.clip = json.has(key) ? json[key].text() : "", .rest = &mesh});
  if (reader.frame_count() > most_frames) {
    fail("{}: its frames are past the limit of {}", path.string(), most_frames);
  }
  mesh.notes.insert(mesh.notes.end(), reader.notes().begin(), reader.notes().end());
  return {reader.read(), reader.fps().value_or(kDefaultFps)};
}

}  // namespace pliant::io
