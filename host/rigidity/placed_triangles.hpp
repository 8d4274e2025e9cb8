#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "core/point_index.hpp"
#include "mesh/surface.hpp"

namespace pliant::rigidity {

/// A growing set of a surface's triangles, in a few k-d trees of falling size (Bentley and Saxe 1980).
class PlacedTriangles {
 public:
  explicit PlacedTriangles(const Surface& surface) : surface_(surface) {}

  void add(std::vector<Index> triangles) {
    if (triangles.empty()) return;
    for (; !trees_.empty() && trees_.back().first.size() <= 2 * triangles.size(); trees_.pop_back()) {
      triangles.insert(triangles.end(), trees_.back().first.begin(), trees_.back().first.end());
    }
    std::vector<Vec3> centres;
    centres.reserve(triangles.size());
    for (const Index t : triangles) centres.push_back(surface_.corners(t).centre());
    trees_.emplace_back(std::move(triangles), PointIndex(std::move(centres)));
  }

  /// The distance to the nearest one, and its index.
  [[nodiscard]] std::pair<double, Index> nearest(const Vec3& point) const {
    std::pair best{Bounds::kFar, kNoIndex};
    for (const auto& [triangles, index] : trees_) {
      const Index t = triangles[index.nearest(point)];
      best = std::min(best, {norm(surface_.corners(t).closest_point(point) - point), t});
    }
    return best;
  }

 private:
  const Surface& surface_;
  std::vector<std::pair<std::vector<Index>, PointIndex>> trees_;
};

}  // namespace pliant::rigidity
