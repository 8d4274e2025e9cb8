// Section 4.2 of Hong, Magnenat-Thalmann and Thalmann (1988), in the order of the parallel backends. A pass
// tries every pair.

#include "../matching.hpp"
#include "interrupt.hpp"

#include <algorithm>
#include <utility>

namespace pliant::kernels::reference {
namespace {

double length(const Vec3& v, bool squared) { return squared ? dot(v, v) : norm(v); }

bool should_swap(const SwapProblem& problem, int i, int k, const SwapRule& rule) {
  const auto& [x, y, held, prices] = problem;
  if (rule.dynamic && held[i] != kNoIndex && held[k] != kNoIndex) {
    return dynamic_distance(x[i], y[held[i]], x[k], y[held[k]], rule.squared) -
               dynamic_distance(x[i], y[held[k]], x[k], y[held[i]], rule.squared) >
           kLeastGain;
  }
  const auto cost = [&](int point, Index goal) {
    return goal == kNoIndex ? 0 : length(problem.points[point] - problem.goals[goal], rule.squared);
  };
  return cost(i, held[k]) + cost(k, held[i]) < (1 - kLeastGain) * (cost(i, held[i]) + cost(k, held[k]));
}

/// Visits each pair of a part of `a` and a part of `b`, round by round.
template <class Visit>
void for_each_pair(int a, int b, int parts, Visit visit) {
  for (int round = 0; round < parts; ++round) {
    check_interrupt();
    for (int i = 0; i < parts; ++i) {
      const int k = opposite(i, round, parts);
      if (a != b || i <= k) visit(a * parts + i, b * parts + k);
    }
  }
}

int run_pass(const SwapProblem& problem, const SwapRule& rule) {
  const auto count = static_cast<int>(problem.points.size());
  int swaps = 0;
  for_each_pair(0, 0, (count - 1) / kCellPoints + 1, [&](int group, int other_group) {
    for_each_pair(group, other_group, kGroupTiles, [&](int tile, int other_tile) {
      for_each_pair(tile, other_tile, kTilePoints, [&](int i, int k) {
        if (i == k || std::max(i, k) >= count || !should_swap(problem, i, k, rule)) return;
        std::swap(problem.held[i], problem.held[k]);
        ++swaps;
      });
    });
  });
  return swaps;
}

double summed_cost(const SwapProblem& problem, bool squared) {
  double sum = 0;
  for (std::size_t i = 0; i < problem.held.size(); ++i) {
    if (problem.held[i] != kNoIndex) {
      sum += length(problem.points[i] - problem.goals[problem.held[i]], squared);
    }
  }
  return sum;
}

void pass_within(const SwapProblem& problem, std::span<const Index> cell, bool squared) {
  std::vector<Vec3> points;
  std::vector<Index> held;
  for (const Index i : cell) {
    points.push_back(problem.points[i]);
    held.push_back(problem.held[i]);
  }
  run_pass({points, problem.goals, held}, {.squared = squared});
  for (std::size_t k = 0; k < cell.size(); ++k) problem.held[cell[k]] = held[k];
}

Progress run_sweep(const SwapProblem& problem, const Cover& cover, bool squared) {
  std::vector<Index> points = cover.members;
  if (cover.of_goals) {
    std::vector<Index> holders(problem.goals.size());
    for (Index i = 0; i < problem.held.size(); ++i) {
      if (problem.held[i] != kNoIndex) holders[problem.held[i]] = i;
    }
    for (Index& member : points) member = holders[member];
  }
  const double before = summed_cost(problem, squared);
  for (std::size_t first = 0; first < points.size(); first += kCellPoints) {
    const std::span<const Index> cell(&points[first],
                                      std::min<std::size_t>(kCellPoints, points.size() - first));
    auction(problem, cell, squared);
    pass_within(problem, cell, squared);
  }
  return {before, summed_cost(problem, squared)};
}

class Engine final : public MatchEngine {
 public:
  void load(std::span<const SwapProblem> problems, bool squared) override {
    problems_ = problems;
    squared_ = squared;
  }

  std::vector<int> pass(const SwapRule& rule, std::span<const int> active) override {
    std::vector<int> swaps(problems_.size());
    for (std::size_t p = 0; p < swaps.size(); ++p) {
      swaps[p] = active[p] != 0 ? run_pass(problems_[p], rule) : 0;
    }
    return swaps;
  }

  std::vector<Progress> sweep(std::span<const std::vector<Cover>> covers) override {
    std::vector<Progress> progress(problems_.size());
    for (std::size_t p = 0; p < progress.size(); ++p) {
      for (const Cover& cover : covers[p]) progress[p] = run_sweep(problems_[p], cover, squared_);
    }
    return progress;
  }

  void store() override {}

 private:
  std::span<const SwapProblem> problems_;
  bool squared_ = false;
};

}  // namespace

double dynamic_distance(const Vec3& point, const Vec3& goal, const Vec3& other_point, const Vec3& other_goal,
                        bool squared) {
  const Vec3 move = goal - point;
  const Vec3 other_move = other_goal - other_point;
  return std::min(length(move, squared), length(other_move, squared)) + length(move - other_move, squared);
}

std::unique_ptr<MatchEngine> match_engine() { return std::make_unique<Engine>(); }

}  // namespace pliant::kernels::reference
