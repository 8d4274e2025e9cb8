#include "morph/free_points.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <utility>
#include <vector>

#include "interrupt.hpp"

namespace pliant::morph {
namespace {

constexpr double kFar = std::numeric_limits<double>::infinity();

/// Boxes round the free points in each aligned run of a set in tree order. Node n has the children 2n and 2n
/// + 1.
class FreePoints {
 public:
  struct Nearest {
    Index point;
    double square;
  };

  FreePoints(std::span<const Vec3> points, std::span<const Index> held)
      : points_(points),
        held_(held),
        leaves_(std::bit_ceil((points.size() + kLeaf - 1) / kLeaf)),
        boxes_(2 * leaves_) {
    for (std::size_t node = boxes_.size(); node-- > 1;) refit(node);
  }

  /// After a point has taken a goal or lost one.
  void update(Index point) {
    for (std::size_t node = leaves_ + point / kLeaf; node > 0 && refit(node);) node /= 2;
  }

  /// Replaces `nearest` if a free point is nearer.
  void search(const Vec3& goal, Nearest& nearest, std::size_t node = 1) const {
    if (node >= leaves_) {
      for_each_free(node, [&](Index i) {
        const double square = dot(points_[i] - goal, points_[i] - goal);
        if (square < nearest.square) nearest = {i, square};
      });
      return;
    }
    const std::array squares{boxes_[2 * node].square_to(goal), boxes_[2 * node + 1].square_to(goal)};
    const std::size_t nearer = squares[1] < squares[0] ? 1 : 0;
    for (const std::size_t child : {nearer, 1 - nearer}) {
      if (squares[child] < nearest.square) search(goal, nearest, 2 * node + child);
    }
  }

 private:
  static constexpr std::size_t kLeaf = 16;

  /// An empty one is infinitely far from everything.
  struct Box {
    void add(const Box& other) {
      for (std::size_t a = 0; a < 3; ++a) {
        low[a] = std::min(low[a], other.low[a]);
        high[a] = std::max(high[a], other.high[a]);
      }
    }
    [[nodiscard]] double square_to(const Vec3& p) const {
      const auto gap = [&](int a) { return std::max({low[a] - p[a], p[a] - high[a], 0.0}); };
      const Vec3 gaps{gap(0), gap(1), gap(2)};
      return dot(gaps, gaps);
    }
    bool operator==(const Box&) const = default;

    std::array<double, 3> low{kFar, kFar, kFar};
    std::array<double, 3> high{-kFar, -kFar, -kFar};
  };

  template <class Visit>
  void for_each_free(std::size_t leaf, Visit visit) const {
    const std::size_t first = (leaf - leaves_) * kLeaf;
    for (std::size_t i = first; i < std::min(first + kLeaf, points_.size()); ++i) {
      if (held_[i] == kNoIndex) visit(static_cast<Index>(i));
    }
  }

  /// Returns whether the box changed.
  bool refit(std::size_t node) {
    Box box;
    if (node >= leaves_) {
      for_each_free(node, [&](Index i) {
        const std::array at{points_[i].x, points_[i].y, points_[i].z};
        box.add({at, at});
      });
    } else {
      box = boxes_[2 * node];
      box.add(boxes_[2 * node + 1]);
    }
    return std::exchange(boxes_[node], box) != box;
  }

  std::span<const Vec3> points_;
  std::span<const Index> held_;
  std::size_t leaves_;
  std::vector<Box> boxes_;
};

}  // namespace

void take_free_points(std::span<const Vec3> points, std::span<const Vec3> goals, std::span<Index> held) {
  std::vector<Index> holders(goals.size(), kNoIndex);
  for (Index i = 0; i < held.size(); ++i) {
    if (held[i] != kNoIndex) holders[held[i]] = i;
  }
  FreePoints free(points, held);
  for (Index goal = 0; goal < goals.size(); ++goal) {
    if (goal % 4096 == 0) check_interrupt();
    const Index own = holders[goal];
    FreePoints::Nearest nearest{own, kFar};
    if (own != kNoIndex) nearest.square = dot(points[own] - goals[goal], points[own] - goals[goal]);
    free.search(goals[goal], nearest);
    if (nearest.point == own) continue;
    held[nearest.point] = goal;
    free.update(nearest.point);
    if (own == kNoIndex) continue;
    held[own] = kNoIndex;
    free.update(own);
  }
}

}  // namespace pliant::morph
