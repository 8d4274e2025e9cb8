// Shares each round's pairs of groups, and each sweep's cells, among threads.

#include <algorithm>

#include "cpu/swap_auction.hpp"
#include "cpu/swap_groups.hpp"
#include "cpu/threads.hpp"
#include "interrupt.hpp"

namespace pliant::kernels::cpu {
namespace {

GroupState::Centres centres_of(std::span<const fast::SwapTile> tiles) {
  std::array<Vec3, 2> sums{};
  std::array<int, 2> counts{};
  for (const auto& [points, goals, costs, prices, held] : tiles) {
    for (int i = 0; i < kTilePoints; ++i) {
      // A missing point or goal is at the origin.
      sums[0] += {points[0][i], points[1][i], points[2][i]};
      sums[1] += {goals[0][i], goals[1][i], goals[2][i]};
      counts[0] += costs[i] == fast::kVacant ? 0 : 1;
      counts[1] += costs[i] < 0 ? 0 : 1;
    }
  }
  return {fast::narrowed(sums[0] / std::max(counts[0], 1)), fast::narrowed(sums[1] / std::max(counts[1], 1))};
}

void find_centres(GroupState& state) {
  state.centres = centres_of({state.tiles, kGroupTiles});
  for (std::size_t t = 0; t < kGroupTiles; ++t) state.tile_centres[t] = centres_of({state.tiles + t, 1});
}

class Engine final : public MatchEngine {
 public:
  explicit Engine(std::size_t threads) : threads_(threads) {}

  void load(std::span<const SwapProblem> problems, bool squared) override {
    all_ = {problems, squared};
    squared_ = squared;
    holders_.resize(all_.tiles.size() * kTilePoints);
    states_.assign(all_.tiles.size() / kGroupTiles, {});
    for (std::size_t g = 0; g < states_.size(); ++g) states_[g].tiles = &all_.tiles[g * kGroupTiles];
  }

  std::vector<int> pass(const SwapRule& rule, std::span<const int> active) override {
    std::vector<int> made(all_.tables.size());
    for (int round = 0, rounds = all_.rounds(active); round < rounds; ++round) {
      check_interrupt();
      threads_.for_each(made.size(), [&](std::size_t t) {
        const auto [a, b] = fast::groups_at(all_.tables[t], round);
        if (a < 0 || active[all_.tables[t].problem] == 0) return;
        if (round == 0) {
          find_centres(states_[a]);
          if (b != a) find_centres(states_[b]);
        }
        made[t] += meet(states_[a], states_[b], rule);
      });
    }
    std::vector<int> swaps(active.size());
    for (std::size_t t = 0; t < made.size(); ++t) swaps[all_.tables[t].problem] += made[t];
    return swaps;
  }

  std::vector<Progress> sweep(std::span<const std::vector<Cover>> covers) override {
    const fast::SwapCells plan(all_, covers);
    std::vector<Progress> progress(plan.cells.size());
    for (std::size_t s = 0; s + 1 < plan.sweeps.size(); ++s) {
      check_interrupt();
      threads_.for_each(plan.sweeps[s + 1] - plan.sweeps[s], [&](std::size_t c) {
        const fast::SwapCell& cell = plan.cells[plan.sweeps[s] + c];
        progress[plan.sweeps[s] + c] = improve(cell, &plan.members[cell.first]);
      });
    }
    return plan.summed(progress);
  }

  void store() override { all_.store(); }

 private:
  Progress improve(const fast::SwapCell& cell, const Index* members) {
    fast::SwapTile* tiles = &all_.tiles[cell.start];
    Index* holders = &holders_[cell.start * kTilePoints];
    std::array<Index, kCellPoints> points{};
    CellTiles own;
    for (int i = 0; i < cell.count; ++i) {
      const Index point = points[i] = cell.of_goals ? holders[members[i]] : members[i];
      fast::copy_point(tiles[point / kTilePoints], point % kTilePoints, own[i / kTilePoints],
                       i % kTilePoints);
    }
    for (int i = cell.count; i < kCellPoints; ++i) fast::vacate(own[i / kTilePoints], i % kTilePoints);

    const float before = summed_cost(own);
    auction(own, cell.count, squared_, *std::make_unique_for_overwrite<CostTable>());
    GroupState group{.tiles = own.data()};
    find_centres(group);
    meet(group, group, {.squared = squared_});

    for (int i = 0; i < cell.count; ++i) {
      const fast::SwapTile& tile = own[i / kTilePoints];
      fast::copy_point(tile, i % kTilePoints, tiles[points[i] / kTilePoints], points[i] % kTilePoints);
      if (const Index goal = tile.held[i % kTilePoints]; goal != kNoIndex) holders[goal] = points[i];
    }
    return {before, summed_cost(own)};
  }

  Threads threads_;
  fast::SwapTiles all_;
  bool squared_ = false;
  /// For each goal, the point that holds it. A problem's goals start where its points do.
  std::vector<Index> holders_;
  std::vector<GroupState> states_;
};

}  // namespace

std::unique_ptr<MatchEngine> match_engine(std::size_t threads) { return std::make_unique<Engine>(threads); }

}  // namespace pliant::kernels::cpu
