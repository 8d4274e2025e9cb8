#pragma once

#include "formats/fbx/document.hpp"
#include "pliant/mesh.hpp"

namespace pliant::io::fbx {

/// One mesh's faces and what lies on them, numbered from 0.
struct Polygons {
  /// Without positions or parts.
  Mesh mesh;
  /// Empty, or those that the file has, and for each corner its index among them.
  std::vector<Vec3> normals;
  std::vector<Index> corner_normals;
  /// Empty, or for each face its material's place among those of the node.
  std::vector<Index> slots;
  /// What was left out, each as the end of a sentence that starts "left out".
  Notes losses;
  /// Whether a further UV set is among that.
  bool lost_uvs = false;
};

Polygons read_polygons(const Object& geometry, std::size_t vertex_count);

}  // namespace pliant::io::fbx
