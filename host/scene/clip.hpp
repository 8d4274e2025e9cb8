#pragma once

#include <filesystem>
#include <memory>

#include "scene/graph.hpp"

namespace pliant::scene {

/// Plays an animation file, linear between its frames, and reads only those that it is asked for. A file that
/// states no rate plays at `fps`. Unless it loops, it holds its last frame.
std::shared_ptr<const Source> open_clip(const std::filesystem::path& path, const std::string& clip,
                                        std::shared_ptr<const Mesh> mesh, double fps, bool loop,
                                        Notes& notes);

}  // namespace pliant::scene
