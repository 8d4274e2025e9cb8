#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "pliant/geometry.hpp"

namespace pliant {

/// A k-d tree over points. Queries are thread-safe.
class PointIndex {
 public:
  explicit PointIndex(std::vector<Vec3> points);
  PointIndex(PointIndex&&) noexcept;
  PointIndex& operator=(PointIndex&&) noexcept;
  ~PointIndex();

  [[nodiscard]] const std::vector<Vec3>& points() const;
  /// Fills `buffer` with the points nearest to `query`, nearest first, and returns the part in use.
  /// At most `kMaxNeighbours`.
  [[nodiscard]] std::span<const Index> nearest(const Vec3& query, std::span<Index> buffer) const;
  /// The nearest point, or `kNoIndex` if there is none.
  [[nodiscard]] Index nearest(const Vec3& query) const;

  static constexpr std::size_t kMaxNeighbours = 64;

 private:
  struct Tree;
  std::unique_ptr<Tree> tree_;
};

}  // namespace pliant
