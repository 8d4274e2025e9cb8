#pragma once

#include <cstddef>
#include <vector>

#include "mesh/normals.hpp"
#include "pliant/mesh.hpp"

namespace pliant::io::gltf {

/// A mesh cut up as glTF needs it: triangles, with one UV and normal a vertex, in a primitive for each set of
/// names. Each primitive has only its own vertices, as viewers copy all that it refers to.
struct Primitives {
  struct Primitive {
    Part names;
    /// Among its own vertices.
    std::vector<Index> indices{};
  };

  /// With more sets of names than `most`, only materials tell primitives apart.
  Primitives(const Mesh& mesh, const Normals& normals, std::size_t most);

  /// Whether the written vertices are numbered 0, 1, 2 and so on, which a reader assumes.
  [[nodiscard]] bool in_order() const;

  /// In order of first use. A mesh without faces has one, without indices.
  std::vector<Primitive> list;
  /// Primitive p has the written vertices from `starts[p]` up to `starts[p + 1]`.
  std::vector<std::size_t> starts{0};
  /// For each written vertex: the mesh's; and a corner that uses it and that corner's normal, or `kNoIndex`.
  std::vector<Index> vertex;
  std::vector<Index> corner;
  std::vector<Index> normal;
  /// Its index once it is read back. The mesh's vertices keep theirs, and the copies on seams follow them.
  std::vector<Index> number;
  std::size_t seam_copies = 0;
  bool lost_names = false;
};

}  // namespace pliant::io::gltf
