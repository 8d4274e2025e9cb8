#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "pliant/mesh.hpp"

namespace pliant {

/// Twice a polygon's area, along its normal (Newell's method).
Vec3 polygon_normal(std::span<const Vec3> positions, std::span<const Index> face);

/// Splits each polygon of n corners, concave or not, into n − 2 triangles, in face order.
/// The triangles hold indices into `mesh.corners`.
std::vector<Triangle> triangulate_corners(const Mesh& mesh);

/// The same triangles, as vertex indices.
std::vector<Triangle> triangulate(const Mesh& mesh);

/// Where face `f` starts among those triangles; `f` may be the face count.
inline std::size_t first_triangle(const Mesh& mesh, std::size_t f) { return mesh.face_offsets[f] - 2 * f; }

}  // namespace pliant
