#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "pliant/animation.hpp"
#include "pliant/correspondence.hpp"
#include "pliant/lattice.hpp"
#include "pliant/mesh.hpp"

#pragma GCC visibility push(default)
namespace pliant {

inline constexpr std::size_t kMaxPreviewFrames = 256;
inline constexpr std::size_t kMaxFilmFrames = 100'000;
inline constexpr std::size_t kMaxPreviewSubjects = 16;

/// What the camera keeps in the middle: the whole mesh, a point in space, a vertex, or the faces of the
/// object, group or material with this name. At a zoom of 1 a part fills the tile; a point or vertex leaves
/// the scale that of the whole mesh.
using PreviewAim = std::variant<std::monostate, Vec3, Index, std::string>;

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
  /// A floor with shadows under the lowest point; by default in a film, and not in a sheet.
  std::optional<bool> floor{};
  /// At 1, every frame just fits.
  double zoom = 1;
  /// Whether the camera goes with the subject; by default, if that travels far or there is an aim.
  std::optional<bool> follow{};
  /// Vertices to mark.
  std::vector<Index> handles{};
  /// Of the frames' control points, if they have any.
  LatticeLayout lattice{};
  /// A film's rate, and the number of its first PNG.
  double fps = kDefaultFps;
  std::size_t start_frame = 0;
  PreviewAim aim{};
};

struct PreviewFrame {
  std::vector<Vec3> positions{};
  /// Empty, or for each vertex, in place of the mesh's colours and textures.
  std::vector<Color> colors{};
  /// Empty, or the control points of a lattice to draw.
  std::vector<Vec3> lattice{};
};

/// It is asked for rising numbers, and may start again twice.
using PreviewSource = std::function<PreviewFrame(std::size_t frame)>;

/// One of several meshes that are drawn side by side.
struct PreviewSubject {
  std::reference_wrapper<const Mesh> mesh;
  /// With fewer frames than another subject, it stays in its last.
  std::size_t frame_count = 0;
  PreviewSource frame_at{};
  /// In place of the options' aim.
  std::optional<PreviewAim> aim{};
};

/// Draws frames, all to one scale: as a film if the name is a `.gif`, an `.mp4` or like `name.%04d.png`, else
/// as a PNG contact sheet. It needs no display, but an MP4 needs ffmpeg. Returns what could not be shown.
Notes write_preview(const std::filesystem::path& path, const Mesh& mesh, std::size_t count,
                    const PreviewSource& frame_at, const PreviewOptions& options = {});
void write_preview(const std::filesystem::path& path, const Mesh& mesh, const Animation& frames,
                   const PreviewOptions& options = {});

/// Draws subjects side by side, frame for frame. Each has a scale of its own, so their units may differ. The
/// options' labels, handles and lattice go on the first, and `columns` counts frames.
Notes write_preview(const std::filesystem::path& path, std::span<const PreviewSubject> subjects,
                    const PreviewOptions& options = {});

/// Writes a PNG of a map's source and target at rest, in which paired places have the same colour and
/// checker, and triangles without a pair are grey. The source is turned and scaled by the map's alignment,
/// and the view is framed on what is paired. `labels` is empty, or has a caption for each of the two.
void write_map_preview(const std::filesystem::path& path, const Mesh& source, const Mesh& target,
                       const Correspondence& map, const PreviewOptions& options = {});

}  // namespace pliant
#pragma GCC visibility pop
