#include "core/point_index.hpp"

#include <algorithm>
#include <array>
#include <nanoflann.hpp>
#include <utility>

namespace pliant {
namespace {

struct Cloud {
  std::vector<Vec3> points;

  [[nodiscard]] std::size_t kdtree_get_point_count() const { return points.size(); }
  [[nodiscard]] double kdtree_get_pt(std::size_t i, std::size_t axis) const {
    return points[i][static_cast<int>(axis)];
  }
  template <class Box>
  bool kdtree_get_bbox(Box& /*box*/) const {
    return false;
  }
};

}  // namespace

struct PointIndex::Tree {
  explicit Tree(std::vector<Vec3> points) : cloud{std::move(points)}, index(3, cloud) {}

  Cloud cloud;
  nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<double, Cloud>, Cloud, 3, Index> index;
};

PointIndex::PointIndex(std::vector<Vec3> points) : tree_(std::make_unique<Tree>(std::move(points))) {}
PointIndex::PointIndex(PointIndex&&) noexcept = default;
PointIndex& PointIndex::operator=(PointIndex&&) noexcept = default;
PointIndex::~PointIndex() = default;

const std::vector<Vec3>& PointIndex::points() const { return tree_->cloud.points; }

std::span<const Index> PointIndex::nearest(const Vec3& query, std::span<Index> buffer) const {
  if (points().empty()) return {};
  const std::array<double, 3> at{query.x, query.y, query.z};
  std::array<double, kMaxNeighbours> distances{};
  const std::size_t wanted = std::min(buffer.size(), kMaxNeighbours);
  return buffer.first(tree_->index.knnSearch(at.data(), wanted, buffer.data(), distances.data()));
}

Index PointIndex::nearest(const Vec3& query) const {
  Index found = kNoIndex;
  return nearest(query, {&found, 1}).empty() ? kNoIndex : found;
}

}  // namespace pliant
