// Bertsekas's auction with a falling step, on one cell. Each point's goal is a bidder; a point without one
// sends a bidder to whom all points cost nothing.

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <numeric>
#include <utility>

#include "../matching.hpp"

namespace pliant::kernels::reference {
namespace {

struct Market {
  struct Choice {
    Index point = 0;
    double best = std::numeric_limits<double>::infinity();
    double second = std::numeric_limits<double>::infinity();
  };

  [[nodiscard]] Choice choice_of(Index bidder) const {
    Choice choice;
    for (Index point = 0; point < prices.size(); ++point) {
      const double charge = costs[bidder][point] + prices[point];
      if (charge < choice.best) {
        choice = {point, charge, choice.best};
      } else {
        choice.second = std::min(choice.second, charge);
      }
    }
    return choice;
  }

  [[nodiscard]] double regret_at(Index point) const {
    return costs[owners[point]][point] + prices[point] - choice_of(owners[point]).best;
  }

  [[nodiscard]] double total() const {
    double sum = 0;
    for (Index point = 0; point < owners.size(); ++point) sum += costs[owners[point]][point];
    return sum;
  }

  /// Returns whether it ended with an owner for every point.
  bool run_phase(double step) {
    std::deque<Index> waiting;
    for (Index point = 0; point < owners.size(); ++point) {
      if (regret_at(point) > step) waiting.push_back(std::exchange(owners[point], kNoIndex));
    }
    for (int bids = 0; bids < kMostBids && !waiting.empty(); ++bids, waiting.pop_front()) {
      const auto [point, best, second] = choice_of(waiting.front());
      prices[point] += second - best + step;
      if (owners[point] != kNoIndex) waiting.push_back(owners[point]);
      owners[point] = waiting.front();
    }
    return waiting.empty();
  }

  /// For each bidder and point.
  std::vector<std::vector<double>> costs;
  std::vector<double> prices;
  std::vector<Index> owners;
};

}  // namespace

void auction(const SwapProblem& problem, std::span<const Index> cell, bool squared) {
  Market market;
  std::vector<Index> goals;
  for (const Index point : cell) {
    const Index goal = problem.held[point];
    std::vector<double>& costs = market.costs.emplace_back(cell.size());
    for (std::size_t k = 0; goal != kNoIndex && k < cell.size(); ++k) {
      const Vec3 move = problem.goals[goal] - problem.points[cell[k]];
      costs[k] = squared ? dot(move, move) : norm(move);
    }
    market.prices.push_back(problem.prices[point]);
    market.owners.push_back(static_cast<Index>(goals.size()));
    goals.push_back(goal);
  }
  const double before = market.total();
  if (cell.size() < 2 || before == 0) return;
  const auto count = static_cast<double>(cell.size());
  const double paid = std::reduce(market.prices.begin(), market.prices.end());

  double regret = 0;
  for (Index point = 0; point < cell.size(); ++point) regret += market.regret_at(point) / count;
  double step = kLastStep * before / (count - static_cast<double>(std::ranges::count(goals, kNoIndex)));
  int phases = 1;
  for (; phases < kMostPhases && step * kStepRatio < kStepPerRegret * regret; ++phases) step *= kStepRatio;
  for (; phases > 0; --phases) {
    if (!market.run_phase(step)) return;
    step /= kStepRatio;
  }

  // Only differences of prices count, and with its mean unchanged the cell still fits its neighbours.
  const double rise = (std::reduce(market.prices.begin(), market.prices.end()) - paid) / count;
  const bool better = market.total() < (1 - kLeastGain) * before;
  for (std::size_t k = 0; k < cell.size(); ++k) {
    problem.prices[cell[k]] = market.prices[k] - rise;
    if (better) problem.held[cell[k]] = goals[market.owners[k]];
  }
}

}  // namespace pliant::kernels::reference
