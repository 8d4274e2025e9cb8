#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "mesh/bounds.hpp"
#include "mesh/triangle.hpp"
#include "mesh/weld.hpp"
#include "pliant/io.hpp"
#include "pliant/rigidity.hpp"

namespace pliant {

/// A mesh made fit to solve on: seams and edges of no length joined, and flat and repeated triangles left
/// out. A *node* is a vertex, or several joined ones, in at least one remaining triangle.
struct Surface {
  /// For each vertex, its node or `kNoIndex`; and for each node, its lowest vertex.
  std::vector<Index> node_of;
  std::vector<Index> vertex_of;
  std::vector<Vec3> positions;
  Bounds bounds;

  std::vector<Triangle> triangles;
  /// Each triangle's index among those given.
  std::vector<Index> origin;
  /// The triangle across side k, which runs from corner k, or `kNoIndex`. Around a non-manifold edge each
  /// triangle points to the next.
  std::vector<Triangle> neighbours;

  /// For each node, its connected piece.
  std::vector<Index> piece_of;
  Index piece_count = 0;

  /// As `Welding` has them, with vertices.
  std::vector<Triangle> across_slits;
  Notes repairs;

  [[nodiscard]] Corners corners(Index triangle) const { return corners_of(positions, triangles[triangle]); }
  [[nodiscard]] Index piece_of_triangle(Index triangle) const { return piece_of[triangles[triangle][0]]; }
};

/// The box around the vertices that `triangles` use.
Bounds used_bounds(std::span<const Vec3> positions, std::span<const Triangle> triangles);

/// Throws `InputError`, naming `name`, if no triangle is usable.
Surface make_surface(const std::string& name, std::span<const Vec3> positions,
                     std::span<const Triangle> triangles, Weld weld, const SeamHints& hints = {});

/// For each of the vertices that the surface was made from, its node; or the nearest, if it is in no usable
/// face.
std::vector<Index> nearest_nodes(const Surface& surface, std::span<const Vec3> vertices);

/// The signed volume of these triangles about their own centre, over area^1.5: 0.094 for a sphere with its
/// normals outwards, and 0 for a flat sheet.
double roundness(const Surface& surface, std::span<const Index> triangles);

/// Winds each piece's triangles the same way round, with normals facing out where the piece has an inside.
void orient_outward(Surface& surface);

/// Reverses the winding of one triangle.
void flip(Surface& surface, Index triangle);

}  // namespace pliant
