#pragma once

#include <array>
#include <limits>
#include <utility>
#include <vector>

#include "core/point_index.hpp"
#include "mesh/triangle.hpp"

namespace pliant {

/// Finds the nearest of a set of triangles, among those whose centres are nearest.
class TriangleIndex {
 public:
  struct Hit {
    Index triangle = kNoIndex;
    Vec3 point;
    double distance = std::numeric_limits<double>::infinity();

    explicit operator bool() const { return triangle != kNoIndex; }
  };

  TriangleIndex(std::span<const Vec3> positions, std::span<const Triangle> triangles)
      : corners_(gather(positions, triangles)), centres_(centres_of(corners_)) {
    normals_.reserve(corners_.size());
    for (const Corners& t : corners_) normals_.push_back(t.normal());
  }

  [[nodiscard]] const Corners& corners(Index triangle) const { return corners_[triangle]; }
  [[nodiscard]] const Vec3& normal(Index triangle) const { return normals_[triangle]; }

  /// With a `facing` other than zero, only triangles whose normals are within 90° of it count.
  [[nodiscard]] Hit nearest(const Vec3& point, const Vec3& facing = {}) const {
    const Hit hit = nearest_of(kFirstTry, point, facing);
    return hit ? hit : nearest_of(PointIndex::kMaxNeighbours, point, facing);
  }

 private:
  static constexpr std::size_t kFirstTry = 8;

  static std::vector<Corners> gather(std::span<const Vec3> positions, std::span<const Triangle> triangles) {
    std::vector<Corners> corners;
    corners.reserve(triangles.size());
    for (const Triangle& t : triangles) corners.push_back(corners_of(positions, t));
    return corners;
  }

  static std::vector<Vec3> centres_of(const std::vector<Corners>& corners) {
    std::vector<Vec3> centres;
    centres.reserve(corners.size());
    for (const Corners& t : corners) centres.push_back(t.centre());
    return centres;
  }

  [[nodiscard]] Hit nearest_of(std::size_t candidates, const Vec3& point, const Vec3& facing) const {
    std::array<Index, PointIndex::kMaxNeighbours> buffer{};
    Hit best;
    for (const Index t : centres_.nearest(point, std::span(buffer).first(candidates))) {
      if (dot(normals_[t], facing) < 0) continue;
      const Vec3 closest = corners_[t].closest_point(point);
      const double distance = norm(closest - point);
      if (distance < best.distance) best = {t, closest, distance};
    }
    return best;
  }

  std::vector<Corners> corners_;
  PointIndex centres_;
  std::vector<Vec3> normals_;
};

}  // namespace pliant
