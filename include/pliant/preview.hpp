#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "pliant/animation.hpp"
#include "pliant/correspondence.hpp"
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

/// Writes a PNG of a map's source and target at rest, in which paired places have the same colour and
/// checker, and triangles without a pair are grey. The source is turned and scaled by the map's alignment,
/// and the view is framed on what is paired. `labels` is empty, or has a caption for each of the two.
void write_map_preview(const std::filesystem::path& path, const Mesh& source, const Mesh& target,
                       const Correspondence& map, const PreviewOptions& options = {});

}  // namespace pliant
#pragma GCC visibility pop
