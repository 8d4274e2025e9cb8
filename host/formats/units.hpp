#pragma once

#include <optional>
#include <span>
#include <string>

#include "mesh/appearance.hpp"
#include "pliant/asset.hpp"

// Points keep their file's units and axes. These are the ways from one file's to another's.

namespace pliant::io {

/// As a file stated them, and glTF's where it did not.
Units units_of(const Appearance& appearance);
/// As the options say, or else as the mesh's file did.
Units units_of(const Mesh& mesh, const WriteOptions& options);

/// A file whose frames are to be poses of another file's mesh.
struct PoseFile {
  std::string name;
  Units units;
  /// Its own mesh at rest.
  std::span<const Vec3> rest;
  /// For a GLB that Pliant put into metres, what it did that by.
  std::optional<Mat3> converted_by{};
};

/// What takes the file's frames into the units and axes of `mesh`, with a remark; none if they are there
/// already. Files often misstate their units, so it has to bring the file's own mesh nearer to that one.
std::optional<Mat3> pose_conversion(const PoseFile& file, const Mesh& mesh, Notes& notes);

}  // namespace pliant::io
