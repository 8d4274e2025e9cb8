#include "mesh/triangulate.hpp"

#include <algorithm>
#include <numeric>

namespace pliant {
namespace {

/// Ear clipping, in the plane across the polygon's normal.
class Clipper {
 public:
  Clipper(const Mesh& mesh, std::size_t f)
      : mesh_(mesh),
        face_(mesh.face(f)),
        first_(mesh.face_offsets[f]),
        normal_(normalized(polygon_normal(mesh.positions, face_))),
        previous_(face_.size()),
        next_(face_.size()) {
    const auto size = static_cast<Index>(face_.size());
    for (Index i = 0; i < size; ++i) {
      previous_[i] = (i + size - 1) % size;
      next_[i] = (i + 1) % size;
      if (!convex(previous_[i], i, next_[i])) reflex_.push_back(i);
    }
  }

  void clip(std::vector<Triangle>& triangles) {
    Index at = 1;
    std::size_t misses = 0;
    for (std::size_t left = face_.size(); left > 3;) {
      // A polygon that crosses itself may have no ear; it still gets its n − 2 triangles.
      if (misses < left && budget_ > 0 && !is_ear(at)) {
        ++misses;
        at = next_[at];
        continue;
      }
      triangles.push_back(triangle_at(at));
      next_[previous_[at]] = next_[at];
      previous_[next_[at]] = previous_[at];
      std::erase(reflex_, at);
      if (budget_ <= 0) reflex_.clear();
      // Skipping a corner spreads the cuts around the polygon, where a fan would make slivers.
      at = next_[next_[at]];
      misses = 0;
      --left;
    }
    triangles.push_back(triangle_at(at));
  }

 private:
  [[nodiscard]] const Vec3& point(Index i) const { return mesh_.positions[face_[i]]; }
  [[nodiscard]] Triangle triangle_at(Index i) const {
    return {first_ + previous_[i], first_ + i, first_ + next_[i]};
  }
  [[nodiscard]] double turn(Index a, Index b, Index c) const {
    return dot(cross(point(b) - point(a), point(c) - point(a)), normal_);
  }
  [[nodiscard]] bool convex(Index a, Index b, Index c) const {
    return turn(a, b, c) > 1e-9 * norm(point(b) - point(a)) * norm(point(c) - point(b));
  }

  bool is_ear(Index b) {
    const Index a = previous_[b];
    const Index c = next_[b];
    budget_ -= static_cast<std::ptrdiff_t>(reflex_.size()) + 1;
    return convex(a, b, c) && std::none_of(reflex_.begin(), reflex_.end(), [&](Index i) {
             // A bridge to a hole visits its two ends twice.
             if (point(i) == point(a) || point(i) == point(b) || point(i) == point(c)) return false;
             return turn(a, b, i) >= 0 && turn(b, c, i) >= 0 && turn(c, a, i) >= 0;
           });
  }

  const Mesh& mesh_;
  std::span<const Index> face_;
  Index first_;
  Vec3 normal_;
  std::vector<Index> previous_;
  std::vector<Index> next_;
  std::vector<Index> reflex_;
  /// Point-in-triangle tests left, which bounds the time that one hostile polygon can take.
  std::ptrdiff_t budget_ = 500'000'000;
};

/// Along the first diagonal, as most tools split them, unless that folds the quad or flattens a half.
void split_quad(const Mesh& mesh, Index first, std::vector<Triangle>& triangles) {
  const auto point = [&](Index i) { return mesh.positions[mesh.corners[first + i % 4]]; };
  const Vec3 normal = cross(point(2) - point(0), point(3) - point(1));
  const auto share = [&](Index i) {
    return dot(cross(point(i + 1) - point(i), point(i + 2) - point(i)), normal);
  };
  const double smaller = std::min(share(0), share(2));
  const Index s = smaller < 0.02 * dot(normal, normal) && std::min(share(1), share(3)) > smaller ? 1 : 0;
  triangles.push_back({first + s, first + s + 1, first + s + 2});
  triangles.push_back({first + s, first + s + 2, first + (s + 3) % 4});
}

}  // namespace

Vec3 polygon_normal(std::span<const Vec3> positions, std::span<const Index> face) {
  Vec3 sum;
  const Vec3& origin = positions[face[0]];
  for (std::size_t i = 2; i < face.size(); ++i) {
    sum += cross(positions[face[i - 1]] - origin, positions[face[i]] - origin);
  }
  return sum;
}

std::vector<Triangle> triangulate_corners(const Mesh& mesh) {
  std::vector<Triangle> triangles;
  triangles.reserve(first_triangle(mesh, mesh.face_count()));
  for (std::size_t f = 0; f < mesh.face_count(); ++f) {
    const Index first = mesh.face_offsets[f];
    if (mesh.face(f).size() == 3) {
      triangles.push_back({first, first + 1, first + 2});
    } else if (mesh.face(f).size() == 4) {
      split_quad(mesh, first, triangles);
    } else {
      Clipper(mesh, f).clip(triangles);
    }
  }
  return triangles;
}

std::vector<Triangle> triangulate(const Mesh& mesh) {
  std::vector<Triangle> triangles = triangulate_corners(mesh);
  for (Triangle& t : triangles) t = {mesh.corners[t[0]], mesh.corners[t[1]], mesh.corners[t[2]]};
  return triangles;
}

}  // namespace pliant
