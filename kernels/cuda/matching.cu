// Matching on CUDA. A launch is one round of a pass, or one sweep, for every problem in the batch. A block
// holds two groups or one cell in shared memory.

#include <array>

#include "cuda/swap_auction.cuh"

namespace pliant::kernels::cuda {
namespace {

struct Round {
  int number;
  SwapRule rule;
  DeviceSpan<const fast::SwapTable> tables;
  DeviceSpan<const int> active;
  DeviceSpan<fast::SwapTile> tiles;
  /// The last pass that changed each tile.
  DeviceSpan<int> changed;
  DeviceSpan<int> swaps;
};

__global__ void __launch_bounds__(kThreads, 2) meet_groups(Round round) {
  using Shared = std::array<SharedTile, std::size_t{2} * kGroupTiles>;
  PLIANT_SHARED(Shared, shared);
  const fast::SwapTable table = round.tables[blockIdx.x];
  const std::array<int, 2> groups = fast::groups_at(table, round.number);
  if (groups[0] < 0 || round.active[table.problem] == 0) return;
  const auto warp = static_cast<int>(threadIdx.x / kWarp);
  const auto lane = static_cast<int>(threadIdx.x % kWarp);
  const int sides = groups[0] == groups[1] ? 1 : 2;
  const auto tile_of = [&](int side) { return (side == 0 ? groups[0] : groups[1]) * kGroupTiles + warp; };

  for (int side = 0; side < sides; ++side) {
    SharedTile& staged = shared[side * kGroupTiles + warp];
    fast::copy_point(round.tiles[tile_of(side)], lane, staged.tile, lane);
    open_tile(staged, round.changed[tile_of(side)], lane);
  }
  const int swaps = meet_all(shared.data(), &shared[sides == 1 ? 0 : kGroupTiles], round.rule);
  for (int side = 0; side < sides; ++side) {
    const SharedTile& result = shared[side * kGroupTiles + warp];
    if (result.changed != round.rule.pass) continue;
    fast::copy_goal(result.tile, lane, round.tiles[tile_of(side)], lane);
    if (lane == 0) round.changed[tile_of(side)] = result.changed;
  }
  if (lane == 0 && swaps > 0) atomicAdd(&round.swaps[table.problem], swaps);
}

struct Sweep {
  std::size_t first_cell;
  DeviceSpan<const fast::SwapCell> cells;
  DeviceSpan<const Index> members;
  DeviceSpan<fast::SwapTile> tiles;
  /// For each goal, the point that holds it. A problem's goals start where its points do.
  DeviceSpan<Index> holders;
  DeviceSpan<Progress> progress;
};

template <bool Squared>
__global__ void __launch_bounds__(kThreads, 3) sweep_cells(Sweep sweep) {
  PLIANT_SHARED(Market, market);
  const fast::SwapCell cell = sweep.cells[sweep.first_cell + blockIdx.x];
  const auto lane = static_cast<int>(threadIdx.x % kWarp);
  const bool present = static_cast<int>(threadIdx.x) < cell.count;
  SharedTile& own = market.tiles[threadIdx.x / kWarp];
  Index* holders = &sweep.holders[cell.start * kTilePoints];

  Index point = 0;
  if (present) {
    point = sweep.members[cell.first + threadIdx.x];
    if (cell.of_goals) point = holders[point];
    fast::copy_point(sweep.tiles[cell.start + point / kTilePoints], point % kTilePoints, own.tile, lane);
  } else {
    fast::vacate(own.tile, lane);
  }
  const float before = block_sum(market, larger(own.tile.costs[lane], 0));
  if (cell.count > 1 && before >= fast::kNegligibleCost) Auction<Squared>(market, cell.count).run(before);
  open_tile(own, 0, lane);
  meet_all(market.tiles.data(), market.tiles.data(), {.squared = Squared});

  const float after = block_sum(market, larger(own.tile.costs[lane], 0));
  if (threadIdx.x == 0) sweep.progress[sweep.first_cell + blockIdx.x] = {before, after};
  if (!present) return;
  fast::copy_point(own.tile, lane, sweep.tiles[cell.start + point / kTilePoints], point % kTilePoints);
  if (own.tile.held[lane] != kNoIndex) holders[own.tile.held[lane]] = point;
}

/// Allocating waits for the device, so a buffer grows to last for two more levels, while that is cheap.
template <class T>
void make_room(Staged<T>& staged, std::size_t size) {
  constexpr std::size_t kMostSpare = (std::size_t{8} << 20U) / sizeof(T);
  if (staged.device.size() < size) staged = Staged<T>(size + std::min(4 * size, kMostSpare));
}

template <class T>
void send(std::span<const T> values, Staged<T>& staged, const Stream& stream) {
  make_room(staged, values.size());
  staged.upload(values, stream);
}

class Engine final : public MatchEngine {
 public:
  explicit Engine(int device) : device_(device) {}

  void load(std::span<const SwapProblem> problems, bool squared) override {
    const DeviceScope scope(device_);
    all_ = {problems, squared};
    squared_ = squared;
    if (!state_) state_ = std::make_unique<State>();
    State& s = *state_;
    if (s.changed.size() < all_.tiles.size()) {
      make_room(s.tiles, all_.tiles.size());
      s.changed = DeviceArray<int>(s.tiles.device.size());
      s.holders = DeviceArray<Index>(s.tiles.device.size() * kTilePoints);
    }
    s.tiles.upload(all_.tiles, s.stream);
    send<fast::SwapTable>(all_.tables, s.tables, s.stream);
    s.stream.clear(s.changed.span());
  }

  std::vector<int> pass(const SwapRule& rule, std::span<const int> active) override {
    const DeviceScope scope(device_);
    State& s = *state_;
    send(active, s.active, s.stream);
    make_room(s.swaps, active.size());
    s.stream.clear(s.swaps.device.span());
    for (int round = 0, rounds = all_.rounds(active); round < rounds; ++round) {
      launch(meet_groups, static_cast<unsigned>(all_.tables.size()), kThreads, 0, s.stream,
             Round{round, rule, s.tables.device.view(), s.active.device.view(), s.tiles.device.span(),
                   s.changed.span(), s.swaps.device.span()});
    }
    const std::span<const int> counts = s.swaps.download(active.size(), s.stream);
    return {counts.begin(), counts.end()};
  }

  std::vector<Progress> sweep(std::span<const std::vector<Cover>> covers) override {
    const DeviceScope scope(device_);
    State& s = *state_;
    const fast::SwapCells plan(all_, covers);
    send<Index>(plan.members, s.members, s.stream);
    send<fast::SwapCell>(plan.cells, s.cells, s.stream);
    make_room(s.progress, plan.cells.size());
    for (std::size_t k = 0; k + 1 < plan.sweeps.size(); ++k) {
      const auto blocks = static_cast<unsigned>(plan.sweeps[k + 1] - plan.sweeps[k]);
      if (blocks == 0) continue;
      launch(squared_ ? sweep_cells<true> : sweep_cells<false>, blocks, kThreads, 0, s.stream,
             Sweep{plan.sweeps[k], s.cells.device.view(), s.members.device.view(), s.tiles.device.span(),
                   s.holders.span(), s.progress.device.span()});
    }
    return plan.summed(s.progress.download(plan.cells.size(), s.stream));
  }

  void store() override {
    const DeviceScope scope(device_);
    std::ranges::copy(state_->tiles.download(all_.tiles.size(), state_->stream), all_.tiles.begin());
    all_.store();
  }

 private:
  struct State {
    Stream stream;
    Staged<fast::SwapTile> tiles;
    Staged<fast::SwapTable> tables;
    DeviceArray<int> changed;
    Staged<int> active;
    Staged<int> swaps;
    Staged<Index> members;
    Staged<fast::SwapCell> cells;
    DeviceArray<Index> holders;
    Staged<Progress> progress;
  };

  int device_;
  bool squared_ = false;
  fast::SwapTiles all_;
  std::unique_ptr<State> state_;
};

}  // namespace

std::unique_ptr<MatchEngine> match_engine(const Execution& execution) {
  return std::make_unique<Engine>(execution.device);
}

}  // namespace pliant::kernels::cuda
