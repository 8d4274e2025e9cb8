#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "pliant/tet_mesh.hpp"

// The elements of a rigidity solve. A plan keeps only what they are made from, which is a fifth of their
// size.

namespace pliant::kernels {

/// A triangle at rest, with the orthonormal tangents t₁ (along its first edge) and t₂.
/// Its surface gradient is F = [t₁ + g₁₁·δe₁, t₂ + g₁₂·δe₁ + g₂₂·δe₂].
struct RestTriangle {
  Triangle nodes{};
  std::array<Vec3, 2> tangents{};
  double g11 = 0;
  double g12 = 0;
  double g22 = 0;
};

inline RestTriangle rest_triangle(const Triangle& nodes, const Vec3& edge1, const Vec3& edge2) {
  const Vec3 area = cross(edge1, edge2);
  const double base = norm(edge1);
  const double g11 = 1 / base;
  const double over_area = 1 / norm(area);
  return {nodes,
          {g11 * edge1, (g11 * over_area) * cross(area, edge1)},
          g11,
          -dot(edge1, edge2) * g11 * over_area,
          base * over_area};
}

/// Takes a vector to its coordinates along a triangle's two edges and its scaled normal. A deformation
/// gradient takes the vector to the same combination of the posed three.
inline Mat3 triangle_frame(const Vec3& edge1, const Vec3& edge2) {
  const Vec3 area = cross(edge1, edge2);
  const double square = dot(area, area);
  const Vec3 dual = (1 / square) * area;
  return {cross(edge2, dual), cross(dual, edge1), std::sqrt(std::sqrt(square)) * dual};
}

struct Element {
  RestTriangle rest;
  /// Area times animation weight, and area times rigidity.
  double animation = 0;
  double rigidity = 0;
  /// A relaxation pass blends `own_weight` of the fitted rotation with these; the four sum to 1.
  /// A missing neighbour is the element itself, with weight 0.
  Triangle neighbours{};
  std::array<double, 3> neighbour_weights{};
  double own_weight = 1;
};

/// A tetrahedron at rest. Its gradient is F = I + Σ δeₖ·sₖᵀ, over the edges from its first node.
struct RestSolid {
  Tetrahedron nodes{};
  /// Each sₖ is a row.
  Mat3 slopes;
  double volume = 0;
};

/// A weight for each element, as painted. It takes no room while they are all the same.
class Paint {
 public:
  [[nodiscard]] double operator[](std::size_t t) const { return values_.empty() ? first_ : values_[t]; }

  void append(double value) {
    if (count_++ == 0) first_ = value;
    if (values_.empty() && value == first_) return;
    values_.resize(count_, first_);
    values_.back() = value;
  }

 private:
  std::size_t count_ = 0;
  double first_ = 0;
  std::vector<double> values_;
};

/// The surface's triangles, and then the links, which are no triangles of it and have no rigidity. Or else a
/// volume's tetrahedra, which have nothing but rigidity.
struct Elements {
  struct Joints {
    Triangle nodes{};
    Triangle neighbours{};
  };
  struct Link {
    /// Without its nodes.
    RestTriangle rest;
    double weight = 0;
  };

  /// For each row of u that is a node.
  std::vector<Vec3> positions;
  std::vector<Joints> joints;
  Paint animation;
  Paint rigidity;
  std::vector<Link> links;
  std::vector<Tetrahedron> solids;
  /// The length that a rigidity of 1 stands for.
  double rigidity_scale = 1;

  /// Without any tetrahedra, and with them.
  [[nodiscard]] std::size_t size() const { return joints.size(); }
  [[nodiscard]] std::size_t count() const { return joints.size() + solids.size(); }
  [[nodiscard]] bool is_solid() const { return !solids.empty(); }
  [[nodiscard]] std::span<const Index> nodes_of(std::size_t e) const {
    return is_solid() ? std::span<const Index>(solids[e]) : joints[e].nodes;
  }
  [[nodiscard]] std::size_t triangle_count() const { return joints.size() - links.size(); }

  [[nodiscard]] RestTriangle rest(std::size_t e) const {
    const Triangle& nodes = joints[e].nodes;
    if (e < triangle_count()) {
      return rest_triangle(nodes, positions[nodes[1]] - positions[nodes[0]],
                           positions[nodes[2]] - positions[nodes[0]]);
    }
    RestTriangle link = links[e - triangle_count()].rest;
    link.nodes = nodes;
    return link;
  }
  [[nodiscard]] static double area_of(const RestTriangle& triangle) {
    return 0.5 / (triangle.g11 * triangle.g22);
  }

  [[nodiscard]] RestSolid solid(std::size_t e) const {
    const auto [a, b, c, d] = solids[e];
    const Mat3 edges{positions[b] - positions[a], positions[c] - positions[a], positions[d] - positions[a]};
    return {solids[e], (1 / determinant(edges)) * cofactors(edges), std::abs(determinant(edges)) / 6};
  }

  [[nodiscard]] Element operator[](std::size_t e) const { return painted(e, rest(e), rigidity); }

  /// By section 2.2 of the paper, a triangle keeps area / (rigidity · scale)² of its own rotation, and shares
  /// the rest among its neighbours in proportion to their rigidity. `paint` takes the place of `rigidity`.
  template <class Rigidity>
  [[nodiscard]] Element painted(std::size_t e, const RestTriangle& at_rest, const Rigidity& paint) const {
    const Triangle& neighbours = joints[e].neighbours;
    if (e >= triangle_count()) return {at_rest, links[e - triangle_count()].weight, 0, neighbours};
    Element element{.rest = at_rest, .neighbours = neighbours};
    const double area = area_of(element.rest);
    element.animation = area * animation[e];
    element.rigidity = area * paint[e];
    const double square = paint[e] * rigidity_scale * paint[e] * rigidity_scale;
    if (square <= area) return element;
    const auto share = [&](std::size_t k) { return neighbours[k] == e ? 0 : paint[neighbours[k]]; };
    const double total = share(0) + share(1) + share(2);
    if (total == 0) return element;
    element.own_weight = area * (1 / square);
    const double scale = (1 - element.own_weight) * (1 / total);
    element.neighbour_weights = {scale * share(0), scale * share(1), scale * share(2)};
    return element;
  }
};

}  // namespace pliant::kernels
