// A cell's auction on the CPU. The costs are tabled once, so a bid is one sweep of integer minima along a
// row.

#include "cpu/swap_auction.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/swap_auction.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pliant::kernels::cpu::HWY_NAMESPACE {

// clang-format off
#include "cpu/lanes.inl"
#include "shared/swap_math.inl"
// clang-format on

using fast::Charge;
using fast::kTick;
using Tag = hn::CappedTag<float, 16>;
using ChargeTag = hn::RebindToUnsigned<Tag>;
using Wide = Lanes<Tag>;
constexpr int kLanes = Wide::kCount;
constexpr int kNobody = -1;

/// `scale` is the ticks in a unit of cost.
void table_costs(const CellTiles& cell, int count, float scale, bool squared, CostTable& table) {
  for (int bidder = 0; bidder < count; ++bidder) {
    const Holder<float> own = holder_at(cell[bidder / kTilePoints], bidder % kTilePoints);
    Charge* row = table.rows[bidder].data();
    if (own.cost < 0) {
      std::iota(row, row + kCellPoints, 0U);
      continue;
    }
    const Vector3<Wide> goal{Wide(own.goal.x), Wide(own.goal.y), Wide(own.goal.z)};
    PLIANT_UNROLL
    for (int first = 0; first < kCellPoints; first += kLanes) {
      const auto& [x, y, z] = cell[first / kTilePoints].points;
      const int i = first % kTilePoints;
      const Vector3<Wide> point{Wide::load(&x[i]), Wide::load(&y[i]), Wide::load(&z[i])};
      const Wide ticks = smaller(Wide(scale) * cost_of(goal - point, squared), Wide(fast::kMostTicks));
      const auto whole = hn::BitCast(ChargeTag(), hn::ConvertTo(hn::RebindToSigned<Tag>(), ticks.raw));
      static_assert(kTick == 1U << 8U);
      hn::Store(hn::Or(hn::ShiftLeft<8>(whole), hn::Iota(ChargeTag(), first)), ChargeTag(), row + first);
    }
  }
}

struct Market {
  [[nodiscard]] PLIANT_LANE fast::Choice choice_of(int bidder) const {
    const ChargeTag tag;
    auto best = hn::Set(tag, ~Charge{0});
    auto second = best;
    PLIANT_UNROLL
    for (int first = 0; first < kCellPoints; first += kLanes) {
      const auto charge = hn::Add(hn::Load(tag, &table.rows[bidder][first]), hn::Load(tag, &prices[first]));
      second = hn::Min(second, hn::Max(best, charge));
      best = hn::Min(best, charge);
    }
    const auto least = hn::MinOfLanes(tag, best);
    return {hn::GetLane(least),
            hn::GetLane(hn::MinOfLanes(tag, hn::IfThenElse(hn::Eq(best, least), second, best)))};
  }

  /// Returns their mean, in ticks.
  float find_regrets() {
    std::uint64_t sum = 0;
    for (int point = 0; point < count; ++point) {
      regrets[point] = table.rows[owners[point]][point] + prices[point] - choice_of(owners[point]).best;
      sum += regrets[point] / kTick;
    }
    return static_cast<float>(sum) / static_cast<float>(count);
  }

  /// Returns whether it ended with an owner for every point.
  bool run_phase(Charge step) {
    std::array<int, kCellPoints> waiting{};
    unsigned end = 0;
    for (int point = 0; point < count; ++point) {
      if (regrets[point] > step) waiting[end++] = std::exchange(owners[point], kNobody);
    }
    for (unsigned next = 0; next < end; ++next) {
      if (next == kMostBids) return false;
      const int bidder = waiting[next % kCellPoints];
      const fast::Choice choice = choice_of(bidder);
      prices[choice.point()] += choice.raise(step);
      const int outbid = std::exchange(owners[choice.point()], bidder);
      waiting[end % kCellPoints] = outbid;
      end += outbid == kNobody ? 0 : 1;
    }
    return true;
  }

  alignas(64) std::array<Charge, kCellPoints> prices{};
  std::array<Charge, kCellPoints> regrets{};
  std::array<int, kCellPoints> owners{};
  const CostTable& table;
  int count;
};

void auction_cell(CellTiles& cell, int count, bool squared, CostTable& table) {
  const float before = summed_cost(cell);
  if (count < 2 || before < fast::kNegligibleCost) return;
  const auto price = [&](int i) -> float& { return cell[i / kTilePoints].prices[i % kTilePoints]; };
  float goals = 0;
  float lowest = price(0);
  for (int i = 0; i < count; ++i) {
    goals += cell[i / kTilePoints].costs[i % kTilePoints] < 0 ? 0.0F : 1.0F;
    lowest = smaller(lowest, price(i));
  }
  const float scale = fast::kTicksPerMeanCost * goals / before;
  table_costs(cell, count, scale, squared, table);

  Market market{.table = table, .count = count};
  market.prices.fill(fast::kVacantPrice);
  for (int i = 0; i < count; ++i) {
    market.prices[i] = static_cast<Charge>(smaller(scale * (price(i) - lowest), fast::kMostTicks)) * kTick;
    market.owners[i] = i;
  }
  for (Charge step = fast::first_step(market.find_regrets());; step /= kStepRatio) {
    if (!market.run_phase(step)) return;
    if (step == fast::kLastTicks) break;
    market.find_regrets();
  }

  // Only differences of prices count, and with its mean unchanged the cell still fits its neighbours.
  const auto new_price = [&](int i) { return static_cast<float>(market.prices[i]) / (scale * kTick); };
  float rise = 0;
  for (int i = 0; i < count; ++i) rise += new_price(i) - price(i);
  for (int i = 0; i < count; ++i) price(i) = new_price(i) - rise / static_cast<float>(count);

  const CellTiles old = cell;
  for (int i = 0; i < count; ++i) {
    const fast::SwapTile& giver = old[market.owners[i] / kTilePoints];
    const int k = market.owners[i] % kTilePoints;
    fast::SwapTile& tile = cell[i / kTilePoints];
    take_goal(tile, i % kTilePoints, holder_at(tile, i % kTilePoints), holder_at(giver, k), giver.held[k],
              squared);
  }
  if (!(summed_cost(cell) < static_cast<float>(1 - kLeastGain) * before)) cell = old;
}

}  // namespace pliant::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pliant::kernels::cpu {

HWY_EXPORT(auction_cell);

float summed_cost(const CellTiles& cell) {
  std::array<double, kTilePoints> sums{};
  for (const fast::SwapTile& tile : cell) {
    for (int i = 0; i < kTilePoints; ++i) sums[i] += std::max(tile.costs[i], 0.0F);
  }
  return static_cast<float>(std::reduce(sums.begin(), sums.end()));
}

void auction(CellTiles& cell, int count, bool squared, CostTable& table) {
  HWY_DYNAMIC_DISPATCH(auction_cell)(cell, count, squared, table);
}

}  // namespace pliant::kernels::cpu
#endif
