// Swap passes on the CPU. A round of two tiles is a few vectors; swaps are rare, and are made one at a time.

#include "cpu/swap_groups.hpp"

#include <algorithm>

#include "cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/swap_groups.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pliant::kernels::cpu::HWY_NAMESPACE {

// clang-format off
#include "cpu/lanes.inl"
#include "shared/swap_math.inl"
// clang-format on

using Tag = hn::CappedTag<float, 16>;
using Wide = Lanes<Tag>;
constexpr int kLanes = Wide::kCount;

template <class Columns>
PLIANT_LANE Holder<Wide> holders_at(const Columns& tile, int i) {
  const auto load = [i](const auto& columns) HWY_ATTR {
    return Vector3<Wide>{Wide::load(&columns[0][i]), Wide::load(&columns[1][i]), Wide::load(&columns[2][i])};
  };
  return {load(tile.points), load(tile.goals), Wide::load(&tile.costs[i])};
}

/// A tile backwards and twice over, so that the opposites of neighbouring points are neighbours in any round.
struct Mirror {
  using Column = std::array<float, std::size_t{2} * kTilePoints>;

  PLIANT_LANE explicit Mirror(const fast::SwapTile& tile) {
    for (std::size_t a = 0; a < 3; ++a) {
      reflect(tile.points[a], points[a]);
      reflect(tile.goals[a], goals[a]);
    }
    reflect(tile.costs, costs);
  }

  PLIANT_LANE static void reflect(const fast::SwapTile::Column& from, Column& to) {
    for (int first = 0; first < kTilePoints; first += kLanes) {
      const Wide backwards(hn::Reverse(Tag(), Wide::load(&from[first]).raw));
      backwards.store(&to[kTilePoints - kLanes - first]);
      backwards.store(&to[2 * kTilePoints - kLanes - first]);
    }
  }

  PLIANT_LANE void copy(const fast::SwapTile& tile, int i) {
    for (const int at : {kTilePoints - 1 - i, 2 * kTilePoints - 1 - i}) {
      for (std::size_t a = 0; a < 3; ++a) {
        points[a][at] = tile.points[a][i];
        goals[a][at] = tile.goals[a][i];
      }
      costs[at] = tile.costs[i];
    }
  }

  std::array<Column, 3> points;
  std::array<Column, 3> goals;
  Column costs;
};

int meet_tiles(fast::SwapTile& a, fast::SwapTile& b, const SwapRule& its_rule) {
  const SwapRule rule = its_rule;
  Mirror mirror(b);
  int swaps = 0;
  for (int round = 0; round < kTilePoints; ++round) {
    for (int first = 0; first < kTilePoints; first += kLanes) {
      const Wide gains =
          swap_gain(holders_at(a, first), holders_at(mirror, kTilePoints - 1 - round + first), rule);
      if (hn::AllFalse(Tag(), Wide(0.0F) < gains)) continue;
      const std::array each = to_array(gains);
      for (int i = first; i < first + kLanes; ++i) {
        const int k = opposite(i, round, kTilePoints);
        if (!(each[i - first] > 0) || (&a == &b && i >= k)) continue;
        swap_goals(a, i, b, k, rule.squared);
        mirror.copy(b, k);
        if (&a == &b) mirror.copy(b, i);
        ++swaps;
      }
    }
  }
  return swaps;
}

PLIANT_LANE Terms<float> largest_terms(std::span<const fast::SwapTile> tiles, const Plane& out,
                                       const Plane& in) {
  Terms<Wide> most{Wide(kNoTerm), Wide(kNoTerm), Wide(kNoTerm)};
  for (const fast::SwapTile& tile : tiles) {
    PLIANT_UNROLL
    for (int first = 0; first < kTilePoints; first += kLanes) {
      const Terms<Wide> terms = terms_of(holders_at(tile, first), out, in);
      most = {larger(most.trading, terms.trading), larger(most.giving, terms.giving),
              larger(most.taking, terms.taking)};
    }
  }
  const auto largest = [](Wide values) HWY_ATTR { return hn::GetLane(hn::MaxOfLanes(Tag(), values.raw)); };
  return {largest(most.trading), largest(most.giving), largest(most.taking)};
}

bool worth_meeting(std::span<const fast::SwapTile> a, const GroupState::Centres& a_centres,
                   std::span<const fast::SwapTile> b, const GroupState::Centres& b_centres,
                   const SwapRule& rule) {
  const Plane there = plane_at(splat<float>(b_centres[1]) - splat<float>(a_centres[0]), rule.squared);
  const Plane back = plane_at(splat<float>(a_centres[1]) - splat<float>(b_centres[0]), rule.squared);
  return may_gain(largest_terms(a, there, back), largest_terms(b, back, there), rule);
}

int meet_groups(GroupState& a, GroupState& b, const SwapRule& rule) {
  const auto latest = [](const GroupState& group) {
    return *std::max_element(group.changed.begin(), group.changed.end());
  };
  if (std::max(latest(a), latest(b)) < rule.since ||
      !worth_meeting({a.tiles, kGroupTiles}, a.centres, {b.tiles, kGroupTiles}, b.centres, rule)) {
    return 0;
  }
  int swaps = 0;
  for (int round = 0; round < kGroupTiles; ++round) {
    for (int i = 0; i < kGroupTiles; ++i) {
      const int k = opposite(i, round, kGroupTiles);
      if ((&a == &b && i > k) || std::max(a.changed[i], b.changed[k]) < rule.since ||
          !worth_meeting({a.tiles + i, 1}, a.tile_centres[i], {b.tiles + k, 1}, b.tile_centres[k], rule)) {
        continue;
      }
      const int made = meet_tiles(a.tiles[i], b.tiles[k], rule);
      if (made > 0) a.changed[i] = b.changed[k] = rule.pass;
      swaps += made;
    }
  }
  return swaps;
}

}  // namespace pliant::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pliant::kernels::cpu {

HWY_EXPORT(meet_groups);

int meet(GroupState& a, GroupState& b, const SwapRule& rule) {
  return HWY_DYNAMIC_DISPATCH(meet_groups)(a, b, rule);
}

}  // namespace pliant::kernels::cpu
#endif
