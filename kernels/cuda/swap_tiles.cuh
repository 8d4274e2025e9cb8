#pragma once

#include <array>

#include "cuda/math.cuh"
#include "shared/swap_tiles.hpp"

// Swaps between tiles in shared memory. A warp takes two tiles, and a lane takes two points.

namespace pliant::kernels::cuda {

#include "shared/swap_math.inl"

static_assert(kTilePoints == kWarp);
constexpr unsigned kThreads = kGroupTiles * kWarp;
constexpr int kLookAhead = 4;

struct SharedTile {
  fast::SwapTile tile;
  Centres centres;
  int changed;
};

template <class T, class Combine>
PLIANT_LANE T across_warp(T value, Combine combine) {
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

/// Readies a tile that its warp has just filled.
PLIANT_LANE void open_tile(SharedTile& to, int changed, int lane) {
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

/// Tries all the pairs between two groups, which may be one. Returns the warp's number of swaps.
PLIANT_LANE int meet_all(SharedTile* a, SharedTile* b, const SwapRule& rule) {
  const auto warp = static_cast<int>(threadIdx.x / kWarp);
  int swaps = 0;
  for (int round = 0; round < kGroupTiles; ++round) {
    __syncthreads();
    const int other = opposite(warp, round, kGroupTiles);
    if (a != b || warp <= other) {
      swaps += meet_tiles(a[warp], b[other], static_cast<int>(threadIdx.x % kWarp), rule);
    }
  }
  __syncthreads();
  return swaps;
}

}  // namespace pliant::kernels::cuda
