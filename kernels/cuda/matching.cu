// Swap passes on CUDA. A launch is one round of groups, for every problem in the batch. A block holds two
// groups in shared memory, a warp takes two tiles, and a lane takes two points.

#include <array>

#include "cuda/math.cuh"
#include "shared/swap_tiles.hpp"

namespace pliant::kernels::cuda {
namespace {

#include "shared/swap_math.inl"

static_assert(kTilePoints == kWarp);
constexpr unsigned kThreads = kGroupTiles * kWarp;
constexpr int kLookAhead = 4;

struct SharedTile {
  fast::SwapTile tile;
  Centres centres;
  int changed;
};

template <class Combine>
PLIANT_LANE float across_warp(float value, Combine combine) {
  PLIANT_UNROLL
  for (unsigned lanes = kWarp / 2; lanes > 0; lanes /= 2) {
    value = combine(value, __shfl_xor_sync(~0U, value, lanes));
  }
  return value;
}

/// Of the lanes for which `present` holds; the others bring zero.
PLIANT_LANE Float3 warp_mean(const Float3& v, bool present) {
  const auto add = [](float a, float b) { return a + b; };
  const auto count = static_cast<float>(__popc(__ballot_sync(~0U, present)));
  return (1 / larger(count, 1)) * Float3{across_warp(v.x, add), across_warp(v.y, add), across_warp(v.z, add)};
}

PLIANT_LANE void copy_goal(const fast::SwapTile& from, fast::SwapTile& to, int lane) {
  PLIANT_UNROLL
  for (int a = 0; a < 3; ++a) to.goals[a][lane] = from.goals[a][lane];
  to.costs[lane] = from.costs[lane];
  to.held[lane] = from.held[lane];
}

PLIANT_LANE void stage(const fast::SwapTile& from, int changed, SharedTile& to, int lane) {
  copy_goal(from, to.tile, lane);
  PLIANT_UNROLL
  for (int a = 0; a < 3; ++a) to.tile.points[a][lane] = from.points[a][lane];
  const Holder<float> own = holder_at(to.tile, lane);
  const Centres centres{warp_mean(own.point, own.cost != fast::kVacant), warp_mean(own.goal, own.cost >= 0)};
  if (lane != 0) return;
  to.centres = centres;
  to.changed = changed;
}

PLIANT_LANE Terms<float> largest_terms(const fast::SwapTile& tile, int lane, const Plane& out,
                                       const Plane& in) {
  const auto most = [](float a, float b) { return larger(a, b); };
  const Terms<float> terms = terms_of(holder_at(tile, lane), out, in);
  return {across_warp(terms.trading, most), across_warp(terms.giving, most), across_warp(terms.taking, most)};
}

/// Returns the warp's number of swaps.
PLIANT_LANE int meet_tiles(SharedTile& a, SharedTile& b, int lane, const SwapRule& rule) {
  if (a.changed < rule.since && b.changed < rule.since) return 0;
  const Plane there = plane_at(b.centres.goals - a.centres.points, rule.squared);
  const Plane back = plane_at(a.centres.goals - b.centres.points, rule.squared);
  if (!may_gain(largest_terms(a.tile, lane, there, back), largest_terms(b.tile, lane, back, there), rule)) {
    return 0;
  }
  float swaps = 0;
  const auto should_swap = [&](const Holder<float>& own, int other) {
    return swap_gain(own, holder_at(b.tile, other), rule) > 0 && (&a != &b || lane < other);
  };
  for (int round = 0; round < kTilePoints; ++round) {
    // Most rounds swap nothing, and a warp is bound by latency. So it tries several at once, and moves on to
    // the first in which any lane gains.
    __syncwarp();
    const Holder<float> own = holder_at(a.tile, lane);
    std::array<bool, kLookAhead> gains{};
    PLIANT_UNROLL
    for (int k = 0; k < kLookAhead; ++k) {
      gains[k] =
          should_swap(own, opposite(lane, (round + k) % kTilePoints, kTilePoints)) && round + k < kTilePoints;
    }
    __syncwarp();
    int first = kLookAhead - 1;
    bool gain = false;
    PLIANT_UNROLL
    for (int k = kLookAhead - 1; k >= 0; --k) {
      if (__ballot_sync(~0U, gains[k]) == 0) continue;
      first = k;
      gain = gains[k];
    }
    round += first;
    if (!gain) continue;
    swap_goals(a.tile, lane, b.tile, opposite(lane, round, kTilePoints), rule.squared);
    ++swaps;
  }
  swaps = across_warp(swaps, [](float x, float y) { return x + y; });
  if (lane == 0 && swaps > 0) a.changed = b.changed = rule.pass;
  return static_cast<int>(swaps);
}

struct Round {
  int number;
  SwapRule rule;
  DeviceSpan<const fast::SwapGroup> groups;
  DeviceSpan<const int> active;
  DeviceSpan<fast::SwapTile> tiles;
  /// The last pass that changed each tile.
  DeviceSpan<int> changed;
  DeviceSpan<int> swaps;
};

__global__ void __launch_bounds__(kThreads, 2) meet_groups(Round round) {
  using Shared = std::array<SharedTile, std::size_t{2} * kGroupTiles>;
  PLIANT_SHARED(Shared, shared);
  const auto own = static_cast<int>(blockIdx.x);
  const fast::SwapGroup group = round.groups[own];
  const int rival = fast::rival_of(group, own, round.number);
  if (rival < 0 || round.active[group.problem] == 0) return;
  const auto warp = static_cast<int>(threadIdx.x / kWarp);
  const auto lane = static_cast<int>(threadIdx.x % kWarp);
  const int sides = rival == own ? 1 : 2;
  const auto tile_of = [&](int side) { return (side == 0 ? own : rival) * kGroupTiles + warp; };

  for (int side = 0; side < sides; ++side) {
    stage(round.tiles[tile_of(side)], round.changed[tile_of(side)], shared[side * kGroupTiles + warp], lane);
  }
  int swaps = 0;
  for (int inner = 0; inner < kGroupTiles; ++inner) {
    __syncthreads();
    const int other = (sides - 1) * kGroupTiles + opposite(warp, inner, kGroupTiles);
    if (warp <= other) swaps += meet_tiles(shared[warp], shared[other], lane, round.rule);
  }
  __syncthreads();
  for (int side = 0; side < sides; ++side) {
    const SharedTile& result = shared[side * kGroupTiles + warp];
    if (result.changed != round.rule.pass) continue;
    copy_goal(result.tile, round.tiles[tile_of(side)], lane);
    if (lane == 0) round.changed[tile_of(side)] = result.changed;
  }
  if (lane == 0 && swaps > 0) atomicAdd(&round.swaps[group.problem], swaps);
}

class Engine final : public MatchEngine {
 public:
  explicit Engine(int device) : device_(device) {}

  void load(std::span<const SwapProblem> problems, bool squared) override {
    const DeviceScope scope(device_);
    all_ = {problems, squared};
    if (!state_ || state_->active.device.size() < problems.size()) {
      state_ = std::make_unique<State>(problems.size());
    }
    state_->load(all_);
  }

  std::vector<int> pass(const SwapRule& rule, std::span<const int> active) override {
    const DeviceScope scope(device_);
    auto& [stream, groups, tiles, changed, flags, swaps] = *state_;
    flags.upload(active, stream);
    stream.clear(swaps.device.span());
    for (int round = 0, rounds = all_.rounds(active); round < rounds; ++round) {
      launch(meet_groups, static_cast<unsigned>(groups.size()), kThreads, 0, stream,
             Round{round, rule, groups.view(), flags.device.view(), tiles.span(), changed.span(),
                   swaps.device.span()});
    }
    const std::span<const int> counts = swaps.download(active.size(), stream);
    return {counts.begin(), counts.end()};
  }

  void store() override {
    const DeviceScope scope(device_);
    download_bytes(all_.tiles.data(), state_->tiles.view().data(),
                   all_.tiles.size() * sizeof(fast::SwapTile));
    all_.store(all_.tiles);
  }

 private:
  struct State {
    explicit State(std::size_t problems) : active(problems), swaps(problems) {}

    void load(const fast::SwapTiles& all) {
      groups = DeviceArray(all.groups);
      tiles = DeviceArray(all.tiles);
      changed = DeviceArray<int>(all.tiles.size());
      stream.clear(changed.span());
    }

    Stream stream;
    DeviceArray<fast::SwapGroup> groups;
    DeviceArray<fast::SwapTile> tiles;
    DeviceArray<int> changed;
    Staged<int> active;
    Staged<int> swaps;
  };

  int device_;
  fast::SwapTiles all_;
  std::unique_ptr<State> state_;
};

}  // namespace

std::unique_ptr<MatchEngine> match_engine(const Execution& execution) {
  return std::make_unique<Engine>(execution.device);
}

}  // namespace pliant::kernels::cuda
