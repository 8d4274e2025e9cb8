#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "shared/swap_tiles.hpp"

// Sweeps as the CPU and CUDA hold them, and the integers that their auctions work in.

namespace pliant::kernels::fast {

struct SwapCell {
  /// Its problem's first tile.
  std::size_t start;
  /// In `SwapCells::members`.
  std::size_t first;
  int count;
  int problem;
  bool of_goals;
};

struct SwapCells {
  SwapCells(const SwapTiles& all, std::span<const std::vector<Cover>> covers);

  /// Of each problem's last sweep, from each cell's.
  [[nodiscard]] std::vector<Progress> summed(std::span<const Progress> of_cells) const;

  std::size_t problems;
  std::vector<Index> members;
  std::vector<SwapCell> cells;
  /// Each sweep's first cell, and the end. The cells of one sweep share no point.
  std::vector<std::size_t> sweeps{0};
};

/// A bidder's cost of a point plus its price, in ticks, over a byte that names the point. One unsigned
/// minimum then finds both the best charge and its point, and ties fall the same way in any order.
using Charge = std::uint32_t;
inline constexpr Charge kTick = kCellPoints;
inline constexpr float kTicksPerMeanCost = 4096;
/// For a cost, and for a price at the start. No gain can come from a move that costs more than the whole
/// cell.
inline constexpr float kMostTicks = kTicksPerMeanCost * kCellPoints;
/// Until a phase's last bid some point keeps its price, so a phase raises the top price by two costs and two
/// steps at most. This one stays above that, and leaves room for a cost.
inline constexpr Charge kVacantPrice = (2 * kMostPhases + 3) * static_cast<Charge>(kMostTicks) * kTick;
static_assert((2 * kMostPhases + 4.0) * kMostTicks * kTick < 0x1p32);
inline constexpr Charge kLastTicks = static_cast<Charge>(kLastStep * kTicksPerMeanCost) * kTick;
/// A cell that costs less has nothing to gain, and its ticks would underflow.
inline constexpr float kNegligibleCost = 1e-24F;

/// `regret` is the mean, in ticks.
constexpr Charge first_step(float regret) {
  Charge step = kLastTicks;
  for (int phases = 1; phases < kMostPhases; ++phases) {
    if (static_cast<float>(step * kStepRatio) < kStepPerRegret * kTick * regret) step *= kStepRatio;
  }
  return step;
}

/// A bidder's two least charges.
struct Choice {
  Charge best;
  Charge second;

  [[nodiscard]] constexpr int point() const { return static_cast<int>(best % kTick); }
  [[nodiscard]] constexpr Charge raise(Charge step) const {
    return (second / kTick - best / kTick) * kTick + step;
  }
};

}  // namespace pliant::kernels::fast
