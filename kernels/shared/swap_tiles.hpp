#pragma once

#include <array>
#include <span>
#include <vector>

#include "matching.hpp"
#include "shared/floats.hpp"

// Swap problems as the CPU and CUDA hold them.

namespace pliant::kernels::fast {

/// The cost of a point that holds no goal, and of a place that holds no point.
inline constexpr float kFree = -1;
inline constexpr float kVacant = -2;

struct alignas(64) SwapTile {
  using Column = std::array<float, kTilePoints>;
  std::array<Column, 3> points;
  std::array<Column, 3> goals;
  Column costs;
  Column prices;
  std::array<Index, kTilePoints> held;
};

constexpr void copy_goal(const SwapTile& from, std::size_t i, SwapTile& to, std::size_t k) {
  to.goals[0][k] = from.goals[0][i];
  to.goals[1][k] = from.goals[1][i];
  to.goals[2][k] = from.goals[2][i];
  to.costs[k] = from.costs[i];
  to.held[k] = from.held[i];
}

constexpr void copy_point(const SwapTile& from, std::size_t i, SwapTile& to, std::size_t k) {
  to.points[0][k] = from.points[0][i];
  to.points[1][k] = from.points[1][i];
  to.points[2][k] = from.points[2][i];
  to.prices[k] = from.prices[i];
  copy_goal(from, i, to, k);
}

constexpr void vacate(SwapTile& tile, std::size_t k) {
  for (std::size_t a = 0; a < 3; ++a) tile.points[a][k] = tile.goals[a][k] = 0;
  tile.costs[k] = kVacant;
  tile.prices[k] = 0;
  tile.held[k] = kNoIndex;
}

/// Where two groups of one problem meet, in each round of a pass. A group is `kGroupTiles` tiles.
struct SwapTable {
  int problem;
  /// The problem's first group, and how many it has.
  int first;
  int count;
  /// Among the problem's `count / 2 + 1` tables.
  int number;
};

struct SwapTiles {
  SwapTiles() = default;
  SwapTiles(std::span<const SwapProblem> problems, bool squared);

  /// In a pass of the active problems.
  [[nodiscard]] int rounds(std::span<const int> active) const;
  /// From `tiles` to the problems.
  void store() const;

  std::span<const SwapProblem> problems;
  /// Each problem's first tile.
  std::vector<std::size_t> starts;
  std::vector<SwapTable> tables;
  std::vector<SwapTile> tiles;
};

/// The two groups at a table in a round, the lower first. They may be one, and are negative if it stays
/// empty.
constexpr std::array<int, 2> groups_at(const SwapTable& table, int round) {
  if (round >= table.count || 2 * table.number + round % 2 > table.count) return {-1, -1};
  const int one = ((round + 1) / 2 + table.number) % table.count;
  const int other = opposite(one, round, table.count);
  return {table.first + (one < other ? one : other), table.first + (one < other ? other : one)};
}

}  // namespace pliant::kernels::fast
