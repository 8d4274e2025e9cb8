#pragma once

#include <cstddef>

#include "pliant/mesh.hpp"

#pragma GCC visibility push(default)
namespace pliant {

/// What in a mesh would trouble a solve. Everything is counted as stored, with no welding.
struct MeshReport {
  std::size_t triangles = 0;
  std::size_t quads = 0;
  std::size_t ngons = 0;
  /// Sets of faces joined by shared vertex indices.
  std::size_t components = 0;
  std::size_t boundary_edges = 0;
  /// Edges of more than two faces.
  std::size_t non_manifold_edges = 0;
  /// Edges that two faces run along in the same direction.
  std::size_t clashing_edges = 0;
  std::size_t zero_area_faces = 0;
  /// Faces with the same vertices as an earlier one.
  std::size_t repeated_faces = 0;
  std::size_t unused_vertices = 0;
  /// Vertices at exactly the place of an earlier one.
  std::size_t duplicate_vertices = 0;
  Vec3 low{};
  Vec3 high{};
};

MeshReport inspect(const Mesh& mesh);

}  // namespace pliant
#pragma GCC visibility pop
