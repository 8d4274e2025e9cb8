#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "matching.hpp"
#include "pliant/matching.hpp"

namespace pliant::morph {

/// A set in the order of a k-d tree, and its coarser levels, in which one point stands for two neighbours.
struct Pyramid {
  Pyramid() = default;
  Pyramid(std::span<const Vec3> points, std::size_t depth);

  /// For each point of the finest level, its index in the set.
  std::vector<Index> order;
  std::vector<std::vector<Vec3>> levels;
};

/// Two sets from coarse to fine, and their matching at the level last entered.
class MatchLevels {
 public:
  MatchLevels() = default;
  /// The sets have to be finite, and not empty.
  MatchLevels(const PointPair& pair, const MatchOptions& options);

  [[nodiscard]] std::size_t depth() const { return points_.levels.size(); }

  /// Spreads the goals evenly at the coarsest level. Below it, each two points take the two goals that their
  /// parent held, and its price.
  kernels::SwapProblem enter(std::size_t level);
  /// Starts the finest level again from the order that the sets came in, if that matches them better.
  std::optional<kernels::SwapProblem> enter_given_order();

  [[nodiscard]] Matching result() const;

 private:
  [[nodiscard]] kernels::SwapProblem problem_at(std::size_t level);
  /// At the finest level.
  [[nodiscard]] double distance_of(std::span<const Index> held) const;

  Pyramid points_;
  Pyramid goals_;
  bool squared_ = false;
  /// The length that 1 stands for.
  double unit_ = 1;
  std::vector<Index> held_;
  std::vector<double> prices_;
};

}  // namespace pliant::morph
