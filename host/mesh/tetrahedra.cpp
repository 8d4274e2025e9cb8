#include "mesh/tetrahedra.hpp"

#include <algorithm>
#include <compare>

#include "core/bucket_sort.hpp"
#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "mesh/triangle_index.hpp"

namespace pliant {
namespace {

/// A triangle between two tetrahedra, or on the outside of one.
struct Wall {
  /// Rising.
  Triangle corners;
  Index owner;
  /// The owner's corner that it lacks.
  Index opposite;
  Index other = kNoIndex;

  friend auto operator<=>(const Wall&, const Wall&) = default;
};

std::vector<Wall> walls_of(std::span<const Tetrahedron> tetrahedra) {
  std::vector<Wall> walls;
  walls.reserve(4 * tetrahedra.size());
  for (Index t = 0; t < tetrahedra.size(); ++t) {
    Tetrahedron sorted = tetrahedra[t];
    std::ranges::sort(sorted);
    if (std::ranges::adjacent_find(sorted) != sorted.end()) continue;
    const auto [a, b, c, d] = sorted;
    walls.insert(walls.end(), {{{b, c, d}, t, a}, {{a, c, d}, t, b}, {{a, b, d}, t, c}, {{a, b, c}, t, d}});
  }
  bucket_sort(walls, [](const Wall& wall) { return wall.corners[0]; });
  std::size_t kept = 0;
  for (const Wall& wall : walls) {
    if (kept == 0 || walls[kept - 1].corners != wall.corners) {
      walls[kept++] = wall;
    } else if (walls[kept - 1].opposite != wall.opposite) {
      // One that is listed twice is not its own neighbour.
      walls[kept - 1].other = wall.owner;
    }
  }
  walls.resize(kept);
  return walls;
}

}  // namespace

void validate(const TetMesh& volume) {
  const std::string name = name_of(volume);
  if (volume.tetrahedra.empty()) fail("{}: it has no tetrahedra", name);
  if (volume.points.size() > kMaxVertices || volume.tetrahedra.size() > kMaxTetrahedra) {
    fail("{}: it is past the limit of {} points and {} tetrahedra", name, kMaxVertices, kMaxTetrahedra);
  }
  for (std::size_t v = 0; v < volume.points.size(); ++v) {
    if (!is_finite(volume.points[v])) fail("{}: point {} is NaN or infinite", name, v);
  }
  for (std::size_t t = 0; t < volume.tetrahedra.size(); ++t) {
    if (const Index v = std::ranges::max(volume.tetrahedra[t]); v >= volume.points.size()) {
      fail("{}: tetrahedron {} uses point {}, but there are {}, numbered from 0", name, t, v,
           volume.points.size());
    }
  }
}

Mesh boundary(const TetMesh& volume) {
  validate(volume);
  Mesh mesh{.name = volume.name, .positions = volume.points};
  for (const Wall& wall : walls_of(volume.tetrahedra)) {
    if (wall.other != kNoIndex) continue;
    const auto [a, b, c] = wall.corners;
    const bool inwards = determinant(edges_of(volume.points, {a, b, c, wall.opposite})) > 0;
    mesh.add_face({a, inwards ? c : b, inwards ? b : c});
  }
  return mesh;
}

std::vector<TetPoint> embed(std::span<const Vec3> points, std::span<const Tetrahedron> tetrahedra,
                            std::span<const Vec3> riders) {
  if (riders.empty()) return {};
  // The wall nearest to a point inside a tetrahedron is one of that one's own.
  const std::vector<Wall> walls = walls_of(tetrahedra);
  std::vector<Triangle> triangles(walls.size());
  std::ranges::transform(walls, triangles.begin(), &Wall::corners);
  const TriangleIndex index(points, triangles);
  std::vector<TetPoint> found(riders.size());
  share_each(riders.size(), [&](Index r) {
    const auto within = [&](Index t) {
      const Vec3 w =
          transpose(inverse(edges_of(points, tetrahedra[t]))) * (riders[r] - points[tetrahedra[t][0]]);
      return TetPoint{t, {1 - w.x - w.y - w.z, w.x, w.y, w.z}};
    };
    const Wall& wall = walls[index.nearest(riders[r]).triangle];
    found[r] = std::ranges::max(within(wall.owner), within(wall.other == kNoIndex ? wall.owner : wall.other),
                                {}, [](const TetPoint& e) { return std::ranges::min(e.weights); });
  });
  return found;
}

}  // namespace pliant
