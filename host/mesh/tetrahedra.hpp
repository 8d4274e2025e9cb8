#pragma once

#include <span>
#include <vector>

#include "pliant/tet_mesh.hpp"

namespace pliant {

inline std::string name_of(const TetMesh& volume) { return volume.name.empty() ? "the volume" : volume.name; }

/// The edges from its first corner, as rows.
inline Mat3 edges_of(std::span<const Vec3> points, const Tetrahedron& t) {
  return {points[t[1]] - points[t[0]], points[t[2]] - points[t[0]], points[t[3]] - points[t[0]]};
}

/// Where a point lies in a tetrahedron.
struct TetPoint {
  Index tetrahedron = 0;
  /// Of its corners. They sum to 1, and some are negative outside it.
  std::array<double, 4> weights{};
};

/// Each rider in the tetrahedron that has it, or else in the nearest. None of those may be flat.
std::vector<TetPoint> embed(std::span<const Vec3> points, std::span<const Tetrahedron> tetrahedra,
                            std::span<const Vec3> riders);

}  // namespace pliant
