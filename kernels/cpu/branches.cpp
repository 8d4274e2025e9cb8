#include "cpu/branches.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <tuple>

#include "cpu/threads.hpp"

namespace pliant::kernels::cpu {
namespace {

/// `before` is the work of the nodes before each one.
Branch split_run(std::span<const Index> parents, std::span<const double> before, Index first, Index end,
                 double least_work) {
  const auto work = [&](Index from, Index to) { return before[to] - before[from]; };
  if (work(first, end) <= least_work) return {first, first, end};
  // The second side may run up to the first ancestor of the first. The best split has the least work in a
  // row.
  std::tuple best{0.95 * work(first, end), first, first};
  std::priority_queue<Index, std::vector<Index>, std::greater<>> ancestors;
  for (Index middle = first + 1; middle < end; ++middle) {
    ancestors.push(std::min(parents[middle - 1], end));
    while (ancestors.top() < middle) ancestors.pop();
    const Index own = ancestors.top();
    best = std::min(best, {std::max(work(first, middle), work(middle, own)) + work(own, end), middle, own});
  }
  const auto [time, middle, own] = best;
  if (middle == first) return {first, first, end};
  return {first,
          own,
          end,
          {split_run(parents, before, first, middle, least_work),
           split_run(parents, before, middle, own, least_work)}};
}

}  // namespace

Branch split_forest(std::span<const Index> parents, std::span<const double> work, double least_work) {
  constexpr double kRunsForEachThread = 3;
  const auto end = static_cast<Index>(parents.size());
  const auto threads = static_cast<double>(Threads::current_count());
  if (threads == 1) return {0, 0, end};
  std::vector<double> before(work.size() + 1);
  std::partial_sum(work.begin(), work.end(), before.begin() + 1);
  return split_run(parents, before, 0, end,
                   std::max(least_work, before.back() / (kRunsForEachThread * threads)));
}

}  // namespace pliant::kernels::cpu
