#pragma once

#include <algorithm>
#include <limits>
#include <span>

#include "pliant/geometry.hpp"

namespace pliant {

/// An axis-aligned box; empty until a point is added.
struct Bounds {
  static constexpr double kFar = std::numeric_limits<double>::infinity();
  Vec3 low{kFar, kFar, kFar};
  Vec3 high{-kFar, -kFar, -kFar};

  void add(const Vec3& p) {
    low = {std::min(low.x, p.x), std::min(low.y, p.y), std::min(low.z, p.z)};
    high = {std::max(high.x, p.x), std::max(high.y, p.y), std::max(high.z, p.z)};
  }
  void add(std::span<const Vec3> points) {
    for (const Vec3& p : points) add(p);
  }

  /// With this much more room on each side.
  [[nodiscard]] Bounds grown(double margin) const {
    return {low - margin * Vec3{1, 1, 1}, high + margin * Vec3{1, 1, 1}};
  }
  [[nodiscard]] bool contains(const Vec3& p) const {
    return std::min({p.x - low.x, p.y - low.y, p.z - low.z, high.x - p.x, high.y - p.y, high.z - p.z}) >= 0;
  }
  [[nodiscard]] bool empty() const { return low.x > high.x; }
  [[nodiscard]] Vec3 centre() const { return empty() ? Vec3{} : 0.5 * (low + high); }
  [[nodiscard]] Vec3 size() const { return empty() ? Vec3{} : high - low; }
  [[nodiscard]] double diagonal() const { return std::hypot(size().x, size().y, size().z); }
};

}  // namespace pliant
