#include "shared/swap_tiles.hpp"

#include <algorithm>
#include <cmath>

namespace pliant::kernels::fast {

SwapTiles::SwapTiles(std::span<const SwapProblem> all, bool squared) : problems(all) {
  SwapTile vacant{};
  vacant.costs.fill(kVacant);
  for (std::size_t p = 0; p < problems.size(); ++p) {
    const auto& [points, goals, held, prices] = problems[p];
    const auto count = static_cast<int>((points.size() - 1) / kCellPoints + 1);
    const std::size_t first = starts.emplace_back(tiles.size());
    for (int number = 0; number <= count / 2; ++number) {
      tables.push_back({static_cast<int>(p), static_cast<int>(first / kGroupTiles), count, number});
    }
    tiles.resize(first + static_cast<std::size_t>(count) * kGroupTiles, vacant);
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
      tile.prices[slot] = prices.empty() ? 0 : static_cast<float>(prices[i]);
      tile.held[slot] = held[i];
    }
  }
}

int SwapTiles::rounds(std::span<const int> active) const {
  int most = 0;
  for (const SwapTable& table : tables) most = std::max(most, active[table.problem] != 0 ? table.count : 0);
  return most;
}

void SwapTiles::store() const {
  for (std::size_t p = 0; p < problems.size(); ++p) {
    const SwapProblem& problem = problems[p];
    for (std::size_t i = 0; i < problem.held.size(); ++i) {
      const SwapTile& tile = tiles[starts[p] + i / kTilePoints];
      problem.held[i] = tile.held[i % kTilePoints];
      if (!problem.prices.empty()) problem.prices[i] = tile.prices[i % kTilePoints];
    }
  }
}

}  // namespace pliant::kernels::fast
