#pragma once

#include <array>
#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "pliant/mesh.hpp"

#pragma GCC visibility push(default)
namespace pliant {

/// Its corners may come in any order.
using Tetrahedron = std::array<Index, 4>;

/// Largest volume that is read or solved.
inline constexpr std::size_t kMaxTetrahedra = 100'000'000;

/// A solid that is cut into tetrahedra.
struct TetMesh {
  /// What messages call it: its path, if it came from a file.
  std::string name{};
  std::vector<Vec3> points{};
  std::vector<Tetrahedron> tetrahedra{};
};

/// Throws `InputError` unless it has a tetrahedron, the indices are in range and the coordinates are finite.
void validate(const TetMesh& volume);

/// The triangles that only one tetrahedron has, facing outwards. It keeps all the points, and their numbers.
Mesh boundary(const TetMesh& volume);

/// From Gmsh's `.msh` or Medit's `.mesh`. `read_mesh` gives the `boundary` of either.
TetMesh read_tet_mesh(const std::filesystem::path& path);

}  // namespace pliant
#pragma GCC visibility pop
