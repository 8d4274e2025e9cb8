#include "mesh/triangle_index.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <unsupported/Eigen/BVH>
#include <utility>

namespace pliant {
namespace {

// Over the diagonal of all the triangles: how far apart two distances may be, and still count as equal. They
// are well above rounding, so that the last bits of a point do not choose its triangle.
constexpr double kTieToSurface = 1e-9;
constexpr double kTieToCentre = 1e-6;

Eigen::Vector3d to_eigen(const Vec3& p) { return {p.x, p.y, p.z}; }

Eigen::AlignedBox3d box_of(const Corners& corners) {
  return Eigen::AlignedBox3d(to_eigen(corners.a)).extend(to_eigen(corners.b)).extend(to_eigen(corners.c));
}

/// Unlike `AlignedBox::squaredExteriorDistance`, it has no branches to mispredict.
double squared_distance(const Eigen::AlignedBox3d& box, const Vec3& point) {
  const Eigen::Vector3d p = to_eigen(point);
  return (p.cwiseMax(box.min()).cwiseMin(box.max()) - p).squaredNorm();
}

}  // namespace

struct TriangleIndex::Tree : Eigen::KdBVH<double, 3, pliant::Index> {
  using KdBVH::KdBVH;
};

/// One query's descent, into the nearer box first. `Eigen::BVMinimize` gives the same, but allocates a queue
/// for each query.
class TriangleIndex::Search {
 public:
  Search(const TriangleIndex& index, const Vec3& point, double reach, const Vec3& facing,
         const Filter& accepts)
      : index_(index),
        accepts_(accepts),
        point_(point),
        facing_(facing),
        reach_(reach),
        bound_(bound_for(reach)) {
    visit(index.tree_->getRootIndex());
  }

  [[nodiscard]] Hit best() {
    keep_least([](const Hit& hit) { return hit.distance; }, kTieToSurface);
    keep_least([&](const Hit& hit) { return norm(index_.corners_[hit.triangle].centre() - point_); },
               kTieToCentre);
    return hits_.empty() ? Hit{} : std::ranges::min(hits_, {}, &Hit::triangle);
  }

 private:
  void visit(Tree::Index node) {
    Tree::VolumeIterator box = nullptr;
    Tree::VolumeIterator boxes_end = nullptr;
    Tree::ObjectIterator triangle = nullptr;
    Tree::ObjectIterator triangles_end = nullptr;
    index_.tree_->getChildren(node, box, boxes_end, triangle, triangles_end);
    for (; triangle != triangles_end; ++triangle) consider(*triangle);

    std::array<std::pair<double, Tree::Index>, 2> children{{{kAnyDistance, 0}, {kAnyDistance, 0}}};
    for (std::size_t k = 0; box != boxes_end; ++box) {
      children[k++] = {squared_distance(index_.tree_->getVolume(*box), point_), *box};
    }
    if (children[1].first < children[0].first) std::swap(children[0], children[1]);
    for (const auto& [squared, child] : children) {
      if (squared < bound_) visit(child);
    }
  }

  void consider(Index triangle) {
    const Corners& corners = index_.corners_[triangle];
    if (dot(index_.normals_[triangle], facing_) < 0 || squared_distance(box_of(corners), point_) >= bound_) {
      return;
    }
    if (accepts_ && !accepts_(triangle)) return;
    const Vec3 closest = corners.closest_point(point_);
    const double distance = norm(closest - point_);
    if (distance > reach_ || distance * distance >= bound_) return;
    bound_ = std::min(bound_, bound_for(distance));
    std::erase_if(hits_, [&](const Hit& hit) { return hit.distance * hit.distance >= bound_; });
    hits_.push_back({triangle, closest, distance});
  }

  /// Its square, with room for any triangle that might tie.
  [[nodiscard]] double bound_for(double distance) const {
    const double reach = distance * (1 + kTieToSurface) + 2 * kTieToSurface * index_.diagonal_;
    return reach * reach + std::numeric_limits<double>::min();
  }

  void keep_least(const auto& length, double tie) {
    if (hits_.size() < 2) return;
    const double most = length(std::ranges::min(hits_, {}, length)) + tie * index_.diagonal_;
    std::erase_if(hits_, [&](const Hit& hit) { return length(hit) > most; });
  }

  const TriangleIndex& index_;
  const Filter& accepts_;
  Vec3 point_;
  Vec3 facing_;
  double reach_;
  /// The squared distance beyond which no box is opened.
  double bound_;
  /// The nearest so far, and those that tie with it.
  std::vector<Hit> hits_;
};

TriangleIndex::TriangleIndex(std::span<const Vec3> positions, std::span<const Triangle> triangles) {
  std::vector<Eigen::AlignedBox3d> boxes;
  Eigen::AlignedBox3d all;
  boxes.reserve(triangles.size());
  corners_.reserve(triangles.size());
  normals_.reserve(triangles.size());
  for (const Triangle& triangle : triangles) {
    const Corners& corners = corners_.emplace_back(corners_of(positions, triangle));
    normals_.push_back(corners.normal());
    all.extend(boxes.emplace_back(box_of(corners)));
  }
  std::vector<Index> numbers(triangles.size());
  std::iota(numbers.begin(), numbers.end(), Index{0});
  tree_ = std::make_unique<Tree>(numbers.begin(), numbers.end(), boxes.begin(), boxes.end());
  diagonal_ = all.isEmpty() ? 0 : all.diagonal().norm();
}

TriangleIndex::TriangleIndex(TriangleIndex&&) noexcept = default;
TriangleIndex& TriangleIndex::operator=(TriangleIndex&&) noexcept = default;
TriangleIndex::~TriangleIndex() = default;

TriangleIndex::Hit TriangleIndex::nearest(const Vec3& point, double reach, const Vec3& facing,
                                          const Filter& accepts) const {
  if (corners_.empty()) return {};
  return Search(*this, point, reach, facing, accepts).best();
}

}  // namespace pliant
