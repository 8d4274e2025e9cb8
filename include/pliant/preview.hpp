#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "pliant/animation.hpp"
#include "pliant/mesh.hpp"

#pragma GCC visibility push(default)
namespace pliant {

inline constexpr std::size_t kMaxPreviewFrames = 256;

struct PreviewOptions {
  /// The longer side of a frame's tile in pixels, from 16 to 2048.
  int tile_size = 360;
  /// Tiles in a row; 0 picks a sheet somewhat wider than high.
  int columns = 0;
  /// Degrees about the up axis, from the front, and above the horizon.
  double azimuth = 35;
  double elevation = 15;
  bool z_up = false;
  /// Empty, or a caption in ASCII for each frame.
  std::vector<std::string> labels{};
};

/// Writes a shaded PNG contact sheet with a tile for each frame, all to one scale. Needs no display.
void write_preview(const std::filesystem::path& path, const Mesh& mesh, const Animation& frames,
                   const PreviewOptions& options = {});

}  // namespace pliant
#pragma GCC visibility pop
