#pragma once

#include <array>

#include "shared/swap_tiles.hpp"

namespace pliant::kernels::cpu {

/// What the CPU keeps beside a group's tiles.
struct GroupState {
  /// Of the points, and of the goals that they hold.
  using Centres = std::array<fast::Float3, 2>;

  fast::SwapTile* tiles = nullptr;
  Centres centres{};
  std::array<Centres, kGroupTiles> tile_centres{};
  /// The last pass that changed each tile.
  std::array<int, kGroupTiles> changed{};
};

/// Tries all the pairs between two groups, which may be one. Returns the number of swaps.
int meet(GroupState& a, GroupState& b, const SwapRule& rule);

}  // namespace pliant::kernels::cpu
