#pragma once

#include <algorithm>
#include <span>

#include "pliant/geometry.hpp"

namespace pliant {

/// A triangle's three points.
struct Corners {
  Vec3 a;
  Vec3 b;
  Vec3 c;

  [[nodiscard]] Vec3 centre() const { return a + ((b - a) + (c - a)) / 3; }
  /// The normal, as long as the triangle's area.
  [[nodiscard]] Vec3 area_vector() const { return 0.5 * cross(b - a, c - a); }
  [[nodiscard]] double area() const { return norm(area_vector()); }
  [[nodiscard]] Vec3 normal() const { return normalized(area_vector()); }
  [[nodiscard]] double longest_edge() const { return std::max({norm(b - a), norm(c - b), norm(a - c)}); }

  /// Whether the triangle is thick enough for float arithmetic to give it a gradient, in a mesh of this size.
  [[nodiscard]] bool usable(double diagonal) const {
    const Vec3 u = (1 / diagonal) * (b - a);
    const Vec3 v = (1 / diagonal) * (c - a);
    // Its height is above 1e-4 of its base and 1e-7 of the diagonal. These are all squares.
    const double base = std::max(std::max(dot(u, u), dot(v, v)), dot(v - u, v - u));
    return dot(cross(u, v), cross(u, v)) > base * std::max(1e-8 * base, 1e-14);
  }

  [[nodiscard]] Vec3 closest_point(const Vec3& p) const {
    const Vec3 n = cross(b - a, c - a);
    Vec3 best;
    double least = -1;
    // It is on an edge that the point lies beyond, if there is one.
    const auto try_edge = [&](const Vec3& from, const Vec3& edge) {
      if (dot(cross(edge, p - from), n) > 0) return;
      const double length = dot(edge, edge);
      const Vec3 q = from + (length > 0 ? std::clamp(dot(p - from, edge) / length, 0.0, 1.0) : 0) * edge;
      if (least >= 0 && dot(q - p, q - p) >= least) return;
      best = q;
      least = dot(q - p, q - p);
    };
    try_edge(a, b - a);
    try_edge(b, c - b);
    try_edge(c, a - c);
    return least < 0 ? p - dot(p - a, n) / dot(n, n) * n : best;
  }
};

inline Corners corners_of(std::span<const Vec3> positions, const Triangle& t) {
  return {positions[t[0]], positions[t[1]], positions[t[2]]};
}

}  // namespace pliant
