#pragma once

#include <array>

#include "cuda/swap_tiles.cuh"
#include "shared/swap_cells.hpp"

// A cell's auction, by one block. A table of costs would not fit in shared memory, so they are worked out
// anew for each bid. In each round every warp makes one bid, and the highest for each point stands, so the
// outcome does not depend on the order in which warps run.

namespace pliant::kernels::cuda {

using fast::Charge;
using fast::kTick;

inline constexpr int kNobody = -1;

struct Bid {
  /// `kNobody` from a warp that has no bidder left.
  int point;
  Charge price;
};

/// In shared memory. Bidders are numbered by the points that held their goals at the start.
struct Market {
  std::array<SharedTile, kGroupTiles> tiles;
  std::array<Charge, kCellPoints> prices;
  std::array<int, kCellPoints> owners;
  std::array<Bid, kGroupTiles> bids;
  std::array<float, kGroupTiles> partial;
};

/// Over the block, in a fixed order.
template <class Combine>
PLIANT_LANE float across_block(Market& market, float value, Combine combine) {
  value = across_warp(value, combine);
  if (threadIdx.x % kWarp == 0) market.partial[threadIdx.x / kWarp] = value;
  __syncthreads();
  value = market.partial[0];
  PLIANT_UNROLL
  for (int warp = 1; warp < kGroupTiles; ++warp) value = combine(value, market.partial[warp]);
  __syncthreads();
  return value;
}

PLIANT_LANE float block_sum(Market& market, float value) {
  return across_block(market, value, [](float a, float b) { return a + b; });
}

PLIANT_LANE Charge lesser(Charge a, Charge b) { return a < b ? a : b; }

PLIANT_LANE fast::Choice merged(const fast::Choice& a, const fast::Choice& b) {
  return {lesser(a.best, b.best), lesser(a.best < b.best ? b.best : a.best, lesser(a.second, b.second))};
}

/// One thread's part. It looks after the point with its own number.
template <bool Squared>
class Auction {
 public:
  PLIANT_LANE Auction(Market& market, int count) : market_(market), count_(count) {}

  /// `before` is the cell's cost. Keeps the outcome if it is lower.
  PLIANT_LANE void run(float before) {
    fast::SwapTile& tile = market_.tiles[warp_].tile;
    const Holder<float> own = holder_at(tile, lane_);
    const bool present = point_ < count_;
    const float price = tile.prices[lane_];
    const float lowest =
        across_block(market_, present ? price : 1e30F, [](float a, float b) { return smaller(a, b); });
    scale_ = fast::kTicksPerMeanCost * block_sum(market_, own.cost < 0 ? 0.0F : 1.0F) / before;
    market_.prices[point_] = present ? in_ticks(scale_ * (price - lowest)) : fast::kVacantPrice;
    market_.owners[point_] = point_;
    __syncthreads();

    Charge step = 0;
    while (step != fast::kLastTicks) {
      const Charge regret = present ? find_regret() : 0;
      // Also the barrier between reading the prices and raising them.
      const float mean = block_sum(market_, static_cast<float>(regret)) / static_cast<float>(count_ * kTick);
      step = step == 0 ? fast::first_step(mean) : step / kStepRatio;
      if (!run_phase(step, regret > step)) return;
    }

    // Only differences of prices count, and with its mean unchanged the cell still fits its neighbours.
    const float new_price = present ? static_cast<float>(market_.prices[point_]) / (scale_ * kTick) : 0;
    const int bidder = market_.owners[point_];
    const Holder<float> giver = holder_of(bidder);
    const Index goal = market_.tiles[bidder / kTilePoints].tile.held[bidder % kTilePoints];
    const float rise = block_sum(market_, new_price - price) / static_cast<float>(count_);
    const float after = block_sum(market_, giver.cost < 0 ? 0 : cost_of(giver.goal - own.point, Squared));
    if (!present) return;
    tile.prices[lane_] = new_price - rise;
    if (after < static_cast<float>(1 - kLeastGain) * before) {
      take_goal(tile, lane_, own, giver, goal, Squared);
    }
  }

 private:
  PLIANT_LANE static Charge in_ticks(float value) {
    return static_cast<Charge>(smaller(value, fast::kMostTicks)) * kTick;
  }

  [[nodiscard]] PLIANT_LANE Holder<float> holder_of(int i) const {
    return holder_at(market_.tiles[i / kTilePoints].tile, i % kTilePoints);
  }

  [[nodiscard]] PLIANT_LANE Charge charge_of(const Holder<float>& bidder, int point) const {
    const float scale = bidder.cost < 0 ? 0 : scale_;
    return in_ticks(scale * cost_of(bidder.goal - holder_of(point).point, Squared)) + market_.prices[point] +
           point;
  }

  /// Of this point's owner. All lanes read the same point at once, which is one broadcast.
  [[nodiscard]] PLIANT_LANE Charge find_regret() const {
    const Holder<float> bidder = holder_of(market_.owners[point_]);
    const Charge own = charge_of(bidder, point_);
    Charge best = own;
    for (int point = 0; point < count_; ++point) best = lesser(best, charge_of(bidder, point));
    return own - best;
  }

  /// By the whole warp, with a point of each tile to a lane.
  [[nodiscard]] PLIANT_LANE Bid bid_of(int number, Charge step) const {
    const Holder<float> bidder = holder_of(number);
    fast::Choice choice{~Charge{0}, ~Charge{0}};
    PLIANT_UNROLL
    for (int t = 0; t < kGroupTiles; ++t) {
      choice = merged(choice, {charge_of(bidder, t * kTilePoints + lane_), ~Charge{0}});
    }
    PLIANT_UNROLL
    for (unsigned lanes = kWarp / 2; lanes > 0; lanes /= 2) {
      choice = merged(choice,
                      {__shfl_xor_sync(~0U, choice.best, lanes), __shfl_xor_sync(~0U, choice.second, lanes)});
    }
    return {choice.point(), market_.prices[choice.point()] + choice.raise(step)};
  }

  /// A warp bids for its own tile's restless owners in turn, and for whoever it outbids. Returns whether the
  /// phase ended with an owner for every point.
  PLIANT_LANE bool run_phase(Charge step, bool restless) {
    const int owner = market_.owners[point_];
    if (restless) market_.owners[point_] = kNobody;
    unsigned waiting = __ballot_sync(~0U, restless);
    int bidder = kNobody;
    for (int bids = 0; bids < kMostBids;) {
      if (bidder == kNobody && waiting != 0) {
        bidder = __shfl_sync(~0U, owner, __popc(~waiting & (waiting - 1)));
        waiting &= waiting - 1;
      }
      const Bid bid = bidder == kNobody ? Bid{kNobody, 0} : bid_of(bidder, step);
      if (lane_ == 0) market_.bids[warp_] = bid;
      __syncthreads();
      const Bid rival = lane_ < kGroupTiles ? market_.bids[lane_] : Bid{kNobody, 0};
      const int made = __popc(__ballot_sync(~0U, rival.point != kNobody));
      if (made == 0) return true;
      bids += made;
      if (bidder != kNobody) bidder = settle(bidder, bid, rival);
      __syncthreads();
    }
    return false;
  }

  /// Each of the first lanes brings one warp's bid. Returns the bidder that is left without a point.
  PLIANT_LANE int settle(int bidder, const Bid& bid, const Bid& rival) {
    const bool higher = rival.price > bid.price || (rival.price == bid.price && lane_ < warp_);
    if (__ballot_sync(~0U, rival.point == bid.point && higher) != 0) return bidder;
    int outbid = kNobody;
    if (lane_ == 0) {
      outbid = market_.owners[bid.point];
      market_.owners[bid.point] = bidder;
      market_.prices[bid.point] = bid.price;
    }
    return __shfl_sync(~0U, outbid, 0);
  }

  Market& market_;
  int count_;
  int point_ = static_cast<int>(threadIdx.x);
  int warp_ = point_ / kTilePoints;
  int lane_ = point_ % kTilePoints;
  /// The ticks in a unit of cost.
  float scale_ = 0;
};

}  // namespace pliant::kernels::cuda
