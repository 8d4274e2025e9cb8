#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "mesh/triangle.hpp"

namespace pliant {

/// Finds the exact nearest of a set of triangles, through a hierarchy of their boxes. Queries are
/// thread-safe.
class TriangleIndex {
 public:
  static constexpr double kAnyDistance = std::numeric_limits<double>::infinity();

  using Filter = std::function<bool(Index triangle)>;

  struct Hit {
    Index triangle = kNoIndex;
    Vec3 point;
    double distance = kAnyDistance;

    explicit operator bool() const { return triangle != kNoIndex; }
  };

  TriangleIndex(std::span<const Vec3> positions, std::span<const Triangle> triangles);
  TriangleIndex(TriangleIndex&&) noexcept;
  TriangleIndex& operator=(TriangleIndex&&) noexcept;
  ~TriangleIndex();

  [[nodiscard]] const Vec3& normal(Index triangle) const { return normals_[triangle]; }

  /// The nearest triangle that is no further than `reach`. With a `facing` other than zero, only those whose
  /// normals are within 90° of it count; with a filter, only those that it accepts. Of triangles that are
  /// equally near to within rounding, as around an edge, it is the one with the nearest centre, and then the
  /// first.
  [[nodiscard]] Hit nearest(const Vec3& point, double reach = kAnyDistance, const Vec3& facing = {},
                            const Filter& accepts = {}) const;

 private:
  struct Tree;
  class Search;

  std::vector<Corners> corners_;
  std::vector<Vec3> normals_;
  std::unique_ptr<Tree> tree_;
};

}  // namespace pliant
