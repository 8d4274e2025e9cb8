#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "formats/formats.hpp"

// From an open file with a rig to what its readers want of it.

namespace pliant::io {

using SharedFile = std::shared_ptr<const AssetFile>;

/// With its outline checked. Null if the file is better read as a mesh and frames.
SharedFile open_asset_file(const Path& path);
/// The one that a mesh was read from, if that has a rig.
SharedFile file_of(const Mesh& mesh);

/// A file without its hidden objects, which is what frames have.
class ShownFile {
 public:
  explicit ShownFile(SharedFile file);

  [[nodiscard]] const SharedFile& file() const { return file_; }
  [[nodiscard]] const std::string& name() const { return file_->outline.mesh.name; }
  [[nodiscard]] const Asset& outline() const { return shown_ ? *shown_ : file_->outline; }
  /// These are checked, and have this outline's numbers.
  [[nodiscard]] Clip clip(std::size_t index, std::optional<double> fps, Notes& notes) const;
  [[nodiscard]] Offsets offsets(std::size_t blendshape) const;

  /// Throws `InputError` if it has only a skeleton.
  void require_mesh() const;
  /// Where no clip moves it.
  [[nodiscard]] std::vector<Vec3> rest_positions() const;
  /// As `read_mesh` gives it.
  [[nodiscard]] Mesh rest_mesh() const;
  [[nodiscard]] std::vector<std::string> blendshape_names() const;

 private:
  SharedFile file_;
  std::optional<Asset> shown_;
  /// For each of the file's blendshapes, its index in `shown_`.
  std::vector<Index> shapes_;
};

/// Of its clips.
std::size_t count_with_keys(const AssetFile& file);
/// One of a file's clips, checked.
Clip checked_clip(const AssetFile& file, std::size_t index, std::optional<double> fps, Notes& notes);
/// As `read_asset` gives it. Clips that have no keys are left out, and `fps` is as for `AssetFile::clip`.
Asset whole_asset(const AssetFile& file, std::optional<double> fps = {});

/// As `read_bind_pose`, for a mesh that has been read already.
std::optional<std::vector<Vec3>> bind_pose_of(const Mesh& mesh);

/// For each face of a mesh that was read with a skin, whether it is in a skinned object, and so no prop or
/// base. Empty if all are, or less than half, as of a robot whose plates hang from its joints.
std::vector<char> faces_of_body(const Mesh& mesh);

/// For each vertex of all the objects of a mesh's file, the mesh's, or `kNoIndex` if it is hidden. Empty if
/// none is.
std::vector<Index> shown_vertices(const Mesh& mesh);

}  // namespace pliant::io
