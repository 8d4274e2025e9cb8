#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "pliant/mesh.hpp"

namespace pliant {

/// A place on a mesh's surface, as a blend of three of its vertices.
struct SurfacePoint {
  Triangle vertices;
  Vec3 weights;

  /// `values` starts at vertex `first`.
  template <class T>
  [[nodiscard]] T blend(std::span<const T> values, Index first = 0) const {
    return weights.x * values[vertices[0] - first] + weights.y * values[vertices[1] - first] +
           weights.z * values[vertices[2] - first];
  }
};

/// A mesh's triangles, split by longest-edge bisection (Rivara 1984). Neighbours always share whole edges,
/// even across a seam of duplicated vertices. The mesh's own vertices come first, and keep their numbers.
class Refinement {
 public:
  /// `mesh` has to outlive this.
  explicit Refinement(const Mesh& mesh);

  [[nodiscard]] std::size_t triangle_count() const { return pieces_.size(); }
  [[nodiscard]] const std::vector<SurfacePoint>& vertices() const { return vertices_; }
  /// Those that the last split made, in the order of the mesh's faces. At first, all.
  [[nodiscard]] const std::vector<Index>& new_triangles() const { return new_; }
  [[nodiscard]] SurfacePoint point(Index triangle, const Vec3& barycentric) const;
  [[nodiscard]] double longest_edge(Index triangle) const;

  /// Splits these triangles, and as many others as conformity needs. All are numbered afresh.
  void split(std::span<const Index> triangles);

  /// The triangles with the mesh's attributes, interpolated.
  [[nodiscard]] Mesh mesh(std::vector<Vec3> positions) const;

 private:
  struct Corner {
    Index vertex;
    /// In the mesh's triangle.
    Vec3 barycentric;
  };
  /// A piece of one of the mesh's triangles. Its longest edge runs from corner 0 to corner 1.
  struct Piece {
    Index origin;
    std::array<Corner, 3> corners;
  };
  using EdgeMap = std::unordered_map<std::uint64_t, Index>;

  [[nodiscard]] std::uint64_t seam_key(const Piece& piece, int side) const;
  [[nodiscard]] Piece turned(Piece piece) const;
  [[nodiscard]] SurfacePoint point(const Piece& piece, const Vec3& in_origin) const;
  void bisect(const Piece& piece, EdgeMap& marked, EdgeMap& midpoints, std::vector<Piece>& pieces);
  void add_corner_attributes(Mesh& result) const;

  const Mesh& mesh_;
  /// The mesh's triangles, as indices into its corners.
  std::vector<Triangle> origins_;
  std::vector<Piece> pieces_;
  std::vector<Index> new_;
  std::vector<SurfacePoint> vertices_;
  std::vector<Vec3> rest_;
  /// For each vertex, the first one at its place.
  std::vector<Index> twin_;
};

}  // namespace pliant
