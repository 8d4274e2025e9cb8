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
    const Vec3 n = normal();
    const auto inside = [&](const Vec3& from, const Vec3& to) {
      return dot(cross(to - from, p - from), n) > 0;
    };
    if (inside(a, b) && inside(b, c) && inside(c, a)) return p - dot(p - a, n) * n;
    Vec3 best = a;
    for (const auto& [from, to] : {std::pair{a, b}, std::pair{b, c}, std::pair{c, a}}) {
      const Vec3 edge = to - from;
      if (edge == Vec3{}) continue;
      const Vec3 q = from + std::clamp(dot(p - from, edge) / dot(edge, edge), 0.0, 1.0) * edge;
      if (dot(q - p, q - p) < dot(best - p, best - p)) best = q;
    }
    return best;
  }
};

inline Corners corners_of(std::span<const Vec3> positions, const Triangle& t) {
  return {positions[t[0]], positions[t[1]], positions[t[2]]};
}

}  // namespace pliant
