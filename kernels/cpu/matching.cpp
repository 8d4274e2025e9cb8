// Shares each round's pairs of groups among threads.

#include <algorithm>

#include "cpu/swap_groups.hpp"
#include "cpu/threads.hpp"
#include "interrupt.hpp"

namespace pliant::kernels::cpu {
namespace {

GroupState::Centres centres_of(std::span<const fast::SwapTile> tiles) {
  std::array<Vec3, 2> sums{};
  std::array<int, 2> counts{};
  for (const auto& [points, goals, costs, held] : tiles) {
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

class Engine final : public MatchEngine {
 public:
  explicit Engine(std::size_t threads) : threads_(threads) {}

  void load(std::span<const SwapProblem> problems, bool squared) override {
    all_ = {problems, squared};
    states_.assign(all_.groups.size(), {});
    for (std::size_t g = 0; g < states_.size(); ++g) states_[g].tiles = &all_.tiles[g * kGroupTiles];
  }

  std::vector<int> pass(const SwapRule& rule, std::span<const int> active) override {
    threads_.for_each(states_.size(), [&](std::size_t g) {
      GroupState& state = states_[g];
      state.centres = centres_of({state.tiles, kGroupTiles});
      for (std::size_t t = 0; t < kGroupTiles; ++t) state.tile_centres[t] = centres_of({state.tiles + t, 1});
    });
    std::vector<int> made(states_.size());
    for (int round = 0, rounds = all_.rounds(active); round < rounds; ++round) {
      check_interrupt();
      threads_.for_each(states_.size(), [&](std::size_t g) {
        const fast::SwapGroup& group = all_.groups[g];
        const int rival = fast::rival_of(group, static_cast<int>(g), round);
        if (rival >= 0 && active[group.problem] != 0) made[g] += meet(states_[g], states_[rival], rule);
      });
    }
    std::vector<int> swaps(active.size());
    for (std::size_t g = 0; g < made.size(); ++g) swaps[all_.groups[g].problem] += made[g];
    return swaps;
  }

  void store() override { all_.store(all_.tiles); }

 private:
  Threads threads_;
  fast::SwapTiles all_;
  std::vector<GroupState> states_;
};

}  // namespace

std::unique_ptr<MatchEngine> match_engine(std::size_t threads) { return std::make_unique<Engine>(threads); }

}  // namespace pliant::kernels::cpu
