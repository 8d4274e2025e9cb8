#include "morph/match_levels.hpp"

#include <algorithm>
#include <utility>

#include "cpu/threads.hpp"
#include "morph/free_points.hpp"
#include "morph/neighbours.hpp"
#include "morph/normalize.hpp"

namespace pliant::morph {

Pyramid::Pyramid(std::span<const Vec3> points, std::size_t depth) : order(tree_order(points)), levels(depth) {
  levels[0].resize(points.size());
  std::ranges::transform(order, levels[0].begin(), [&](Index i) { return points[i]; });
  for (std::size_t level = 1; level < depth; ++level) {
    const std::vector<Vec3>& finer = levels[level - 1];
    levels[level].resize(finer.size() / 2);
    for (std::size_t i = 0; i < finer.size() / 2; ++i) {
      levels[level][i] = 0.5 * (finer[2 * i] + finer[2 * i + 1]);
    }
  }
}

MatchLevels::MatchLevels(const PointPair& pair, const MatchOptions& options) : squared_(options.power == 2) {
  std::vector<Vec3> points(pair.a.begin(), pair.a.end());
  std::vector<Vec3> goals(pair.b.begin(), pair.b.end());
  if (points.size() < goals.size()) points.swap(goals);
  if (options.normalize) {
    normalize(points);
    normalize(goals);
  } else {
    const Vec3 centre = 0.5 * (centroid(points) + centroid(goals));
    unit_ = std::max(centre_on(centre, points), centre_on(centre, goals));
    shrink(unit_, points);
    shrink(unit_, goals);
  }
  std::size_t depth = 1;
  while (points.size() >> (depth - 1) > kernels::kCellPoints) ++depth;
  kernels::cpu::in_parallel(
      2, [&](std::size_t set) { (set == 0 ? points_ : goals_) = Pyramid(set == 0 ? points : goals, depth); });
}

kernels::SwapProblem MatchLevels::enter(std::size_t level) {
  const std::size_t count = points_.levels[level].size();
  const std::size_t wanted = goals_.levels[level].size();
  const std::vector<Index> parents = std::exchange(held_, std::vector<Index>(count, kNoIndex));
  const std::vector<double> parents_prices = std::exchange(prices_, std::vector<double>(count));
  if (parents.empty()) {
    for (Index goal = 0; goal < wanted; ++goal) held_[goal * count / wanted] = goal;
    return problem_at(level);
  }
  for (Index i = 0; i < 2 * parents.size(); ++i) {
    if (parents[i / 2] != kNoIndex) held_[i] = 2 * parents[i / 2] + i % 2;
  }
  for (std::size_t i = 0; i < count; ++i) prices_[i] = parents_prices[std::min(i / 2, parents.size() - 1)];
  // An odd goal has no parent, and so no point yet.
  if (wanted < count || wanted % 2 == 1) take_free_points(points_.levels[level], goals_.levels[level], held_);
  return problem_at(level);
}

std::optional<kernels::SwapProblem> MatchLevels::enter_given_order() {
  const std::size_t count = held_.size();
  if (depth() == 1 || goals_.order.size() != count) return std::nullopt;
  std::vector<Index> places(count);
  for (Index goal = 0; goal < count; ++goal) places[goals_.order[goal]] = goal;
  std::vector<Index> given(count);
  std::ranges::transform(points_.order, given.begin(), [&](Index i) { return places[i]; });
  if (distance_of(given) >= distance_of(held_)) return std::nullopt;
  held_ = std::move(given);
  std::ranges::fill(prices_, 0);
  return problem_at(0);
}

Matching MatchLevels::result() const {
  Matching matching{std::vector<Index>(goals_.order.size()), distance_of(held_)};
  for (std::size_t i = 0; i < held_.size(); ++i) {
    if (held_[i] != kNoIndex) matching.main[goals_.order[held_[i]]] = points_.order[i];
  }
  return matching;
}

kernels::SwapProblem MatchLevels::problem_at(std::size_t level) {
  return {points_.levels[level], goals_.levels[level], held_, prices_};
}

double MatchLevels::distance_of(std::span<const Index> held) const {
  double sum = 0;
  for (std::size_t i = 0; i < held.size(); ++i) {
    if (held[i] == kNoIndex) continue;
    const double length = unit_ * norm(points_.levels[0][i] - goals_.levels[0][held[i]]);
    sum += squared_ ? length * length : length;
  }
  return sum;
}

}  // namespace pliant::morph
