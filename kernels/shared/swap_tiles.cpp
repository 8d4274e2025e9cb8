#include "shared/swap_tiles.hpp"

#include <algorithm>
#include <cmath>

namespace pliant::kernels::fast {

SwapTiles::SwapTiles(std::span<const SwapProblem> all, bool squared) : problems(all) {
  SwapTile vacant{};
  vacant.costs.fill(kVacant);
  for (std::size_t p = 0; p < problems.size(); ++p) {
    const auto& [points, goals, held] = problems[p];
    const auto count = static_cast<int>((points.size() - 1) / (std::size_t{kGroupTiles} * kTilePoints) + 1);
    const std::size_t first = tiles.size();
    groups.insert(groups.end(), count, {static_cast<int>(p), static_cast<int>(groups.size()), count});
    tiles.resize(groups.size() * kGroupTiles, vacant);
    for (std::size_t i = 0; i < points.size(); ++i) {
      SwapTile& tile = tiles[first + i / kTilePoints];
      const std::size_t slot = i % kTilePoints;
      const Float3 point = narrowed(points[i]);
      const Float3 goal = narrowed(held[i] == kNoIndex ? Vec3{} : goals[held[i]]);
      // Rounded as the kernels round it, so that a cost depends only on the two points.
      float square = 0;
      for (std::size_t a = 3; a-- > 0;) {
        tile.points[a][slot] = point[a];
        tile.goals[a][slot] = goal[a];
        square = std::fma(point[a] - goal[a], point[a] - goal[a], square);
      }
      tile.costs[slot] = held[i] == kNoIndex ? kFree : squared ? square : std::sqrt(square);
      tile.held[slot] = held[i];
    }
  }
}

int SwapTiles::rounds(std::span<const int> active) const {
  int most = 0;
  for (const SwapGroup& group : groups) most = std::max(most, active[group.problem] != 0 ? group.count : 0);
  return most;
}

void SwapTiles::store(std::span<const SwapTile> changed) const {
  for (std::size_t g = 0; g < groups.size(); g += groups[g].count) {
    const std::span<Index> held = problems[groups[g].problem].held;
    for (std::size_t i = 0; i < held.size(); ++i) {
      held[i] = changed[g * kGroupTiles + i / kTilePoints].held[i % kTilePoints];
    }
  }
}

}  // namespace pliant::kernels::fast
