#include "mesh/triangulate.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "mesh/bounds.hpp"

namespace pliant {
namespace {

/// The corners that may lie within an ear, in a tree of their boxes. Points have a z of 0.
class Obstacles {
 public:
  /// `corners` index `points`, which has to outlive this.
  Obstacles(std::vector<Index> corners, const std::vector<Vec3>& points)
      : corners_(std::move(corners)), points_(points), leaf_of_(points.size(), kNoIndex) {
    build(0, 0, corners_.size());
  }

  void remove(Index corner) {
    if (leaf_of_[corner] == kNoIndex) return;
    std::size_t node = std::exchange(leaf_of_[corner], kNoIndex);
    for (--nodes_[node].count; node > 0;) --nodes_[node = (node - 1) / 2].count;
  }

  /// Whether `blocks` holds for any of the corners that are in or near an anticlockwise triangle. Each box
  /// that it looks at is taken from `budget`.
  template <class Blocks>
  bool any(const std::array<Vec3, 3>& triangle, const Blocks& blocks, std::ptrdiff_t& budget,
           std::size_t at = 0) const {
    const Node& node = nodes_[at];
    --budget;
    if (node.count == 0 || misses(triangle, node.box)) return false;
    if (node.end - node.begin > kLeaf) {
      return any(triangle, blocks, budget, 2 * at + 1) || any(triangle, blocks, budget, 2 * at + 2);
    }
    return std::any_of(corners_.data() + node.begin, corners_.data() + node.end,
                       [&](Index corner) { return leaf_of_[corner] != kNoIndex && blocks(corner); });
  }

 private:
  static constexpr std::size_t kLeaf = 8;

  struct Node {
    Bounds box;
    std::size_t begin = 0;
    std::size_t end = 0;
    std::size_t count = 0;
  };

  static bool misses(const std::array<Vec3, 3>& triangle, const Bounds& box) {
    Bounds own;
    own.add(triangle);
    if (own.low.x > box.high.x || own.high.x < box.low.x || own.low.y > box.high.y ||
        own.high.y < box.low.y) {
      return true;
    }
    for (std::size_t k = 0; k < 3; ++k) {
      const Vec3 edge = triangle[(k + 1) % 3] - triangle[k];
      const Vec3 leftmost{edge.y < 0 ? box.high.x : box.low.x, edge.x > 0 ? box.high.y : box.low.y, 0};
      if (cross(edge, leftmost - triangle[k]).z < 0) return true;
    }
    return false;
  }

  void build(std::size_t at, std::size_t begin, std::size_t end) {
    Bounds box;
    for (std::size_t i = begin; i < end; ++i) box.add(points_[corners_[i]]);
    nodes_.resize(std::max(nodes_.size(), at + 1));
    // The room is for rounding, as the points have a diagonal of about 1.
    nodes_[at] = {box.grown(1e-12), begin, end, end - begin};
    if (end - begin <= kLeaf) {
      for (std::size_t i = begin; i < end; ++i) leaf_of_[corners_[i]] = static_cast<Index>(at);
      return;
    }
    const int axis = box.size().x > box.size().y ? 0 : 1;
    const std::size_t middle = (begin + end) / 2;
    std::nth_element(corners_.data() + begin, corners_.data() + middle, corners_.data() + end,
                     [&](Index a, Index b) { return points_[a][axis] < points_[b][axis]; });
    build(2 * at + 1, begin, middle);
    build(2 * at + 2, middle, end);
  }

  std::vector<Index> corners_;
  const std::vector<Vec3>& points_;
  std::vector<Index> leaf_of_;
  std::vector<Node> nodes_;
};

/// Some of a polygon's corners, in a circle.
struct Ring {
  explicit Ring(std::size_t count) : previous(count), next(count), size(count) {
    for (std::size_t i = 0; i < count; ++i) link(static_cast<Index>(i), static_cast<Index>((i + 1) % count));
  }

  [[nodiscard]] bool has(Index corner) const { return next[corner] != kNoIndex; }
  void link(Index a, Index b) {
    next[a] = b;
    previous[b] = a;
  }
  void insert_after(Index anchor, Index corner) {
    link(corner, next[anchor]);
    link(anchor, corner);
    ++size;
  }
  /// Returns the corner after it.
  Index remove(Index corner) {
    link(previous[corner], next[corner]);
    --size;
    return std::exchange(next[corner], kNoIndex);
  }

  std::vector<Index> previous;
  std::vector<Index> next;
  std::size_t size;
};

/// Ear clipping, in the plane across the polygon's normal.
class Clipper {
 public:
  Clipper(const Mesh& mesh, std::size_t f)
      : mesh_(mesh),
        face_(mesh.face(f)),
        first_(mesh.face_offsets[f]),
        normal_(normalized(polygon_normal(mesh.positions, face_))),
        left_(face_.size()),
        untried_(left_),
        flat_(flattened()),
        reflex_(reflex_corners(), flat_),
        budget_(1'000'000 + 2000 * std::ssize(face_)) {}

  void clip(std::vector<Triangle>& triangles) {
    Index at = 1;
    while (left_.size > 3) {
      // A corner that is no ear becomes one only when a neighbour is cut off, and is not tried again until
      // then.
      if (budget_ > 0 && !is_ear(at)) {
        if (untried_.size > 1) {
          at = untried_.remove(at);
          continue;
        }
        at = any_ear(at);
      }
      const Index before = left_.previous[at];
      const Index after = left_.next[at];
      triangles.push_back(triangle_at(at));
      if (!untried_.has(before)) untried_.insert_after(untried_.previous[at], before);
      if (!untried_.has(after)) untried_.insert_after(at, after);
      left_.remove(at);
      untried_.remove(at);
      reflex_.remove(at);
      // Skipping a corner spreads the cuts around the polygon, where a fan would make slivers.
      at = left_.size > 3 ? untried_.next[after] : left_.next[after];
    }
    triangles.push_back(triangle_at(at));
  }

 private:
  [[nodiscard]] const Vec3& point(Index i) const { return mesh_.positions[face_[i]]; }
  [[nodiscard]] Triangle triangle_at(Index i) const {
    return {first_ + left_.previous[i], first_ + i, first_ + left_.next[i]};
  }
  [[nodiscard]] double turn(Index a, Index b, Index c) const {
    return dot(cross(point(b) - point(a), point(c) - point(a)), normal_);
  }
  [[nodiscard]] bool convex(Index a, Index b, Index c) const {
    return turn(a, b, c) > 1e-9 * norm(point(b) - point(a)) * norm(point(c) - point(b));
  }

  [[nodiscard]] std::vector<Vec3> flattened() const {
    const Vec3 u = normalized(cross(std::abs(normal_.y) < 0.9 ? Vec3{0, 1, 0} : Vec3{1, 0, 0}, normal_));
    const Vec3 v = cross(normal_, u);
    Bounds box;
    for (const Index vertex : face_) box.add(mesh_.positions[vertex]);
    const double size = box.diagonal();
    std::vector<Vec3> flat(face_.size());
    for (Index i = 0; i < flat.size(); ++i) {
      const Vec3 p = (point(i) - point(0)) / size;
      const Vec3 in_plane{dot(p, u), dot(p, v), 0};
      if (is_finite(in_plane)) flat[i] = in_plane;
    }
    return flat;
  }

  [[nodiscard]] std::vector<Index> reflex_corners() const {
    std::vector<Index> corners;
    for (Index i = 0; i < face_.size(); ++i) {
      if (!convex(left_.previous[i], i, left_.next[i])) corners.push_back(i);
    }
    return corners;
  }

  bool is_ear(Index b) {
    const Index a = left_.previous[b];
    const Index c = left_.next[b];
    const auto blocks = [&](Index i) {
      // A bridge to a hole visits its two ends twice.
      if (point(i) == point(a) || point(i) == point(b) || point(i) == point(c)) return false;
      return turn(a, b, i) >= 0 && turn(b, c, i) >= 0 && turn(c, a, i) >= 0;
    };
    return convex(a, b, c) && !reflex_.any({flat_[a], flat_[b], flat_[c]}, blocks, budget_);
  }

  /// Looks all the way round, as a polygon that touches itself can gain an ear from a cut elsewhere. One that
  /// crosses itself may have none, and still gets its n − 2 triangles.
  Index any_ear(Index last) {
    Index at = left_.next[last];
    for (; at != last && !is_ear(at); at = left_.next[at]) --budget_;
    if (at != last) {
      untried_.insert_after(last, at);
      untried_.remove(last);
    }
    return at;
  }

  const Mesh& mesh_;
  std::span<const Index> face_;
  Index first_;
  Vec3 normal_;
  Ring left_;
  Ring untried_;
  std::vector<Vec3> flat_;
  Obstacles reflex_;
  /// Boxes left to look at, which bounds the time that one hostile polygon can take.
  std::ptrdiff_t budget_;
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
