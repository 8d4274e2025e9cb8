#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "pliant/error.hpp"
#include "pliant/mesh.hpp"

#pragma GCC visibility push(default)
namespace pliant {

/// A source vertex and the target vertex that plays the same part.
struct Marker {
  Index source = 0;
  Index target = 0;

  friend bool operator==(const Marker&, const Marker&) = default;
};

/// Which source triangles drive which target triangles.
///
/// It carries both triangulations, so a stored map does not depend on how polygons are split.
struct Correspondence {
  /// Indices into `source_triangles` and `target_triangles`.
  struct Pair {
    Index source = 0;
    Index target = 0;

    friend auto operator<=>(const Pair&, const Pair&) = default;
  };

  std::size_t source_vertex_count = 0;
  std::size_t target_vertex_count = 0;
  std::vector<Triangle> source_triangles{};
  std::vector<Triangle> target_triangles{};
  std::vector<Pair> pairs{};
  /// Carries the source into the target's units, orientation and place. For a mirror image its rotation is a
  /// reflection.
  Similarity alignment{};
  /// Whether vertex i of the source is vertex i of the target.
  bool same_vertices = false;
  /// What `correspond` assumed or found doubtful, one sentence each. A map file does not keep these.
  Notes notes{};

  /// The number of target triangles with at least one source triangle.
  [[nodiscard]] std::size_t matched_count() const;

  friend bool operator==(const Correspondence&, const Correspondence&) = default;
};

/// How the target's axes are taken to differ from the source's.
enum class Alignment {
  kAuto,  ///< By whole quarter turns, unless a free rotation at least halves the misfit.
  kFree,  ///< By the rotation that fits best.
  kAxes,  ///< By whole quarter turns.
};

/// When markers are found, beside any that are given.
enum class MarkerSearch {
  kAuto,  ///< If there are fewer than three and the faces differ, or a few that leave out a limb or a face's
          ///< features.
  kOn,
  kOff,
};

struct CorrespondOptions {
  /// How far apart paired triangles may lie once the source is fitted to the target, as a fraction of the
  /// target's diagonal. Target triangles further from the source stay unmatched.
  double max_distance = 0.05;
  Alignment alignment = Alignment::kAuto;
  /// If any are given, the faces of these objects, groups or materials of the source drive the target, and no
  /// others do. By default, hidden layers such as teeth drive only their counterparts.
  std::vector<std::string> source_parts{};
  /// The same as a painted mask: empty, or a value for each vertex of the source. Triangles drive where their
  /// mean is above a half.
  std::vector<double> source_mask{};
  MarkerSearch find_markers = MarkerSearch::kAuto;
  /// If any are given, only these objects, groups or materials of the target are paired, and the rest goes
  /// along with them.
  std::vector<std::string> target_parts{};
};

struct FoundMarkers {
  /// Those that were given come first.
  std::vector<Marker> markers{};
  /// From 0 to 1. Below a half, the notes say what is in doubt.
  double confidence = 1;
  Notes notes{};
  /// How many were not given.
  std::size_t found = 0;
};

/// Finds markers between two bodies, or from a mask or a head to a face, in any units and axes. Any that are
/// given guide it. Throws `InputError` if the shapes are too unlike.
FoundMarkers find_markers(const Mesh& source, const Mesh& target, std::span<const Marker> given = {});

/// How well a map pairs two meshes. Each figure is a share of an area.
struct MapQuality {
  /// Of the target, that the source drives; and of the source's skin, that drives anything.
  double target_covered = 0;
  double source_used = 0;
  /// Of the driven target: where neighbouring triangles take their motion from places that are far apart.
  double distorted = 0;
  /// Of the driven target: where it lies on the source the other way round than most of its piece does.
  double flipped = 0;
  /// Says which of these are bad.
  Notes notes{};
};

/// Pairs the triangles of two meshes at rest (Sumner and Popović 2004).
///
/// With no markers, meshes with the same faces have each triangle paired with itself. Otherwise those that
/// are missing are found, as by `find_markers`.
Correspondence correspond(const Mesh& source, const Mesh& target, std::span<const Marker> markers = {},
                          const CorrespondOptions& options = {});

MapQuality assess(const Mesh& source, const Mesh& target, const Correspondence& map);

/// How far the target is from standing as this source does: the distance left between paired triangles under
/// the best alignment, over the target's radius. It tells which of a source's poses to take for its rest
/// pose.
double rest_misfit(const Mesh& source, const Mesh& target, const Correspondence& map);

/// Reads `source target` pairs, YAML with `- "S:T"` under `markers:`, or a `.cons` file.
std::vector<Marker> read_markers(const std::filesystem::path& path);
/// The same, and names the line of a marker that is out of range for these meshes.
std::vector<Marker> read_markers(const std::filesystem::path& path, const Mesh& source, const Mesh& target);
/// Writes a pair a line for `read_markers`, in the form that the extension names: `.csv`, `.tsv`, `.yml`,
/// `.cons`, or else with spaces.
void write_markers(const std::filesystem::path& path, std::span<const Marker> markers);

/// Markers from points that were picked on each mesh.
struct PointMarkers {
  std::vector<Marker> markers{};
  /// Names the points that were left out, or that lie off their mesh.
  Notes notes{};
};

/// Pairs points in order, and takes each to the nearest corner of the face that it lies on. One that is over
/// 2% of the diagonal from its mesh gets a note, and over 10% an `InputError`.
PointMarkers markers_at(std::span<const Vec3> source_points, std::span<const Vec3> target_points,
                        const Mesh& source, const Mesh& target);
/// Reads a file of points for each mesh: MeshLab's `.pp`, Wrap's JSON, or a list of `x y z` or of vertices.
/// They are paired by name where both files name them, and else in order, and placed as by `markers_at`.
PointMarkers read_point_markers(const std::filesystem::path& source_file,
                                const std::filesystem::path& target_file, const Mesh& source,
                                const Mesh& target);

Correspondence read_map(const std::filesystem::path& path);
void write_map(const std::filesystem::path& path, const Correspondence& map);

}  // namespace pliant
#pragma GCC visibility pop
