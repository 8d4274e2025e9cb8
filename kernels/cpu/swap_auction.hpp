#pragma once

#include <array>

#include "shared/swap_cells.hpp"

namespace pliant::kernels::cpu {

using CellTiles = std::array<fast::SwapTile, kGroupTiles>;

/// Scratch memory: each bidder's cost of each point. It fits a core's second cache.
struct alignas(64) CostTable {
  std::array<std::array<fast::Charge, kCellPoints>, kCellPoints> rows;
};

float summed_cost(const CellTiles& cell);

/// Auctions the goals of the cell's first `count` points, and keeps the outcome if it lowers their cost.
void auction(CellTiles& cell, int count, bool squared, CostTable& table);

}  // namespace pliant::kernels::cpu
