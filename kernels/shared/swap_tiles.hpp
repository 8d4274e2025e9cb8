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
  std::array<Index, kTilePoints> held;
};

/// `kGroupTiles` tiles of one problem.
struct SwapGroup {
  int problem;
  /// The problem's first group, and how many it has.
  int first;
  int count;
};

struct SwapTiles {
  SwapTiles() = default;
  SwapTiles(std::span<const SwapProblem> problems, bool squared);

  /// In a pass of the active problems.
  [[nodiscard]] int rounds(std::span<const int> active) const;
  /// `changed` is laid out as `tiles`.
  void store(std::span<const SwapTile> changed) const;

  std::span<const SwapProblem> problems;
  std::vector<SwapGroup> groups;
  std::vector<SwapTile> tiles;
};

/// The group that this one meets in a round; negative if it has none, or the other one runs their meeting.
constexpr int rival_of(const SwapGroup& group, int index, int round) {
  if (round >= group.count) return -1;
  const int rival = group.first + opposite(index - group.first, round, group.count);
  return rival >= index ? rival : -1;
}

}  // namespace pliant::kernels::fast
