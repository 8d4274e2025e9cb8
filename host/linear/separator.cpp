// Cuts a surface or a volume in two. The vertices at one distance from an end of it are a cut already, so the
// best such level says where to look, and a maximum flow through the band around it finds the shortest cut
// there.

#include "linear/separator.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <ranges>
#include <tuple>
#include <utility>

namespace pliant {
namespace {

/// The band reaches through this share of the smaller side, either way.
constexpr double kBandShare = 0.25;
/// Neither side of a level is more than this many times the other, which bounds the depth of a dissection.
constexpr std::size_t kMostImbalance = 16;
/// A volume's cut is within a few times its size to the power of ⅔, and a surface's is less. This is the
/// most.
constexpr double kLongestCut = 3;

enum Side : std::uint8_t { kBelow, kAbove, kCut };

/// Neighbours are taken this many at a time, and the last is repeated to fill up. A mesh's vertices have
/// about six, but so unevenly that the end of a loop over them would mostly be mispredicted.
constexpr Index kAtOnce = 8;

/// The number of edges from `seed`, or `kNoIndex`. `reached` gets the vertices that have one, nearest first.
Levels spread(const Graph& graph, Index seed, std::vector<Index>& reached) {
  Levels levels(graph.size(), kNoIndex);
  reached.resize(graph.size());
  levels[reached[0] = seed] = 0;
  std::size_t end = 1;
  for (std::size_t next = 0; next < end; ++next) {
    const Index level = levels[reached[next]] + 1;
    for (std::span around = graph.around(reached[next]); !around.empty();
         around = around.subspan(std::min<std::size_t>(kAtOnce, around.size()))) {
      unsigned fresh = 0;
#pragma GCC unroll 8
      for (Index k = 0; k < kAtOnce; ++k) {
        fresh |= (levels[around[std::min<std::size_t>(k, around.size() - 1)]] >> 31U) << k;
      }
      for (fresh &= (1U << std::min<std::size_t>(kAtOnce, around.size())) - 1; fresh != 0;
           fresh &= fresh - 1) {
        levels[reached[end++] = around[std::countr_zero(fresh)]] = level;
      }
    }
  }
  reached.resize(end);
  return levels;
}

std::vector<std::vector<Index>> connected_pieces(const Graph& graph) {
  std::vector<std::vector<Index>> pieces;
  std::vector<char> seen(graph.size());
  for (Index seed = 0; seed < graph.size(); ++seed) {
    if (std::exchange(seen[seed], 1) != 0) continue;
    std::vector<Index>& piece = pieces.emplace_back(1, seed);
    for (std::size_t next = 0; next < piece.size(); ++next) {
      for (const Index other : graph.around(piece[next])) {
        if (std::exchange(seen[other], 1) == 0) piece.push_back(other);
      }
    }
  }
  return pieces;
}

/// The three distances, and then half the difference of each two, whose levels run straight between their
/// ends.
class Candidates {
 public:
  static constexpr std::size_t kCount = 6;

  explicit Candidates(const Distances& distances) : distances_(distances) {
    for (const Levels& levels : distances) most_ = std::max(most_, std::ranges::max(levels));
  }

  /// For each, how many vertices are in the level before each one.
  [[nodiscard]] std::array<std::vector<Index>, kCount> counts() const {
    std::array<std::vector<Index>, kCount> all;
    all.fill(std::vector<Index>(std::size_t{most_} + 2));
    for (std::size_t v = 0; v < distances_[0].size(); ++v) {
      const std::array levels = at(v);
#pragma GCC unroll 6
      for (std::size_t c = 0; c < kCount; ++c) ++all[c][levels[c] + 1];
    }
    return all;
  }

  [[nodiscard]] Levels levels(std::size_t which) const {
    Levels all(distances_[0].size());
    for (std::size_t v = 0; v < all.size(); ++v) all[v] = at(v)[which];
    return all;
  }

 private:
  [[nodiscard]] std::array<Index, kCount> at(std::size_t v) const {
    const Index a = distances_[0][v];
    const Index b = distances_[1][v];
    const Index c = distances_[2][v];
    return {a, b, c, (a + most_ - b) / 2, (a + most_ - c) / 2, (b + most_ - c) / 2};
  }

  const Distances& distances_;
  Index most_ = 0;
};

Index furthest_from(const Levels& one, const Levels& other) {
  std::pair<Index, Index> best{};
  for (Index v = 0; v < one.size(); ++v) {
    if (const Index nearer = std::min(one[v], other[v]); nearer > best.first) best = {nearer, v};
  }
  return best.second;
}

/// Lower is better: short, and with like amounts on its two sides.
double cost_of(std::size_t cut, std::size_t below, std::size_t above) {
  if (kMostImbalance * std::min(below, above) <= std::max(below, above)) {
    return std::numeric_limits<double>::infinity();
  }
  return static_cast<double>(cut) / (static_cast<double>(below) * static_cast<double>(above));
}

/// The best level to cut at, and the band of levels around it that a better cut is sought in.
struct Band {
  /// `below` comes from `Candidates::counts`.
  explicit Band(std::vector<Index> below) {
    std::partial_sum(below.begin(), below.end(), below.begin());
    const auto above = [&](Index level) { return below.back() - below[level + 1]; };
    for (Index level = 1; level + 2 < below.size(); ++level) {
      const double own = cost_of(below[level + 1] - below[level], below[level], above(level));
      if (own < cost) std::tie(cost, middle) = std::pair(own, level);
    }
    const double reach = kBandShare * std::min(below[middle], above(middle));
    for (first = middle; first > 1 && below[middle] - below[first - 1] <= reach;) --first;
    for (last = middle; last + 3 < below.size() && above(middle) - above(last + 1) <= reach;) ++last;
  }

  double cost = std::numeric_limits<double>::infinity();
  Index first = 0;
  Index middle = 0;
  Index last = 0;
};

/// As many paths across a band as share no vertex. By Menger's theorem the shortest cut has one of each.
class Crossings {
 public:
  Crossings(const Graph& graph, const Levels& levels, const Band& band)
      : graph_(graph), band_(band), levels_(levels), behind_(graph.size()), heights_(graph.size()) {
    std::iota(behind_.begin(), behind_.end(), Index{0});
    std::vector<Index> starts;
    for (Index v = 0; v < graph.size(); ++v) {
      heights_[v] = levels_[v] < band.first ? 0 : levels_[v] + 2;
      if (levels_[v] + 1 == band.first) starts.push_back(v);
    }
    for (bool found = true; std::exchange(found, false);) {
      for (const Index v : entered_) heights_[v] = levels_[behind_[v]] + 2;
      entered_.clear();
      for (const Index start : starts) found = reroute(start) || found;
    }
  }

  [[nodiscard]] std::vector<Side> sides() const {
    std::vector<Side> side(graph_.size());
    for (Index v = 0; v < side.size(); ++v) side[v] = heights_[v] == 0 ? kBelow : kAbove;
    for (const Index v : entered_) side[v] = kCut;
    for (const Index v : entered_) side[behind_[v]] = kBelow;
    return side;
  }

 private:
  /// Adds a path, by a search that climbs where it can. On entering a vertex that has a path, it takes over
  /// the rest of that one, and goes on from the vertex behind. No vertex is entered twice in a round.
  bool reroute(Index start) {
    steps_.assign(1, {start, start});
    while (!steps_.empty()) {
      const Index from = steps_.back().at;
      Index best = from;
      Index height = std::min<Index>(heights_[from], 1);
      const std::span around = graph_.around(from);
      for (std::size_t first = 0; first < around.size(); first += kAtOnce) {
#pragma GCC unroll 8
        for (Index k = 0; k < kAtOnce; ++k) {
          const Index other = around[std::min(first + k, around.size() - 1)];
          best = heights_[other] > height ? other : best;
          height = std::max(height, heights_[other]);
        }
      }
      if (height == 0) {
        steps_.pop_back();
      } else if (levels_[best] <= band_.last) {
        heights_[entered_.emplace_back(best)] = 0;
        steps_.push_back({best, behind_[best]});
      } else {
        for (std::size_t i = 1; i < steps_.size(); ++i) behind_[steps_[i].entered] = steps_[i - 1].at;
        return true;
      }
    }
    return false;
  }

  struct Step {
    Index entered;
    Index at;
  };

  const Graph& graph_;
  const Band& band_;
  const Levels& levels_;
  /// The vertex before each one on its path; itself, if it is on none.
  std::vector<Index> behind_;
  /// Two more than the level that entering each leads to; or 0 below the band, and once this round has
  /// entered it.
  std::vector<Index> heights_;
  std::vector<Index> entered_;
  std::vector<Step> steps_;
};

using Sizes = std::array<std::size_t, 3>;

Sizes sizes_of(const std::vector<Side>& side) {
  Sizes sizes{};
  for (const Side which : side) {
    sizes[kAbove] += which == kAbove ? 1 : 0;
    sizes[kCut] += which == kCut ? 1 : 0;
  }
  sizes[kBelow] = side.size() - sizes[kAbove] - sizes[kCut];
  return sizes;
}

/// Each part gets its vertices in `order`.
template <class Order>
Separation cut_along(const Graph& graph, const Distances& distances, const Order& order) {
  const Candidates candidates(distances);
  std::vector<Band> bands;
  for (std::vector<Index>& counts : candidates.counts()) bands.emplace_back(std::move(counts));
  const auto band = std::ranges::min_element(bands, {}, &Band::cost);
  if (std::isinf(band->cost)) return {};
  const Levels levels = candidates.levels(band - bands.begin());

  std::vector<Side> side = Crossings(graph, levels, *band).sides();
  Sizes sizes = sizes_of(side);
  if (cost_of(sizes[kCut], sizes[kBelow], sizes[kAbove]) > band->cost) {
    std::ranges::transform(levels, side.begin(), [&](Index level) {
      return level < band->middle ? kBelow : level > band->middle ? kAbove : kCut;
    });
    sizes = sizes_of(side);
  }
  if (static_cast<double>(sizes[kCut]) > kLongestCut * std::pow(graph.size(), 2.0 / 3)) return {};
  Separation result{{std::vector<Index>(sizes[kBelow]), std::vector<Index>(sizes[kAbove])},
                    std::vector<Index>(sizes[kCut])};
  std::array next{result.parts[kBelow].begin(), result.parts[kAbove].begin(), result.separator.begin()};
  for (const Index v : order) *next[side[v]]++ = v;
  return result;
}

}  // namespace

Separation separate(const Graph& graph, const Distances& inherited) {
  if (!inherited[0].empty()) {
    Separation cut = cut_along(graph, inherited, std::views::iota(Index{0}, graph.size()));
    if (!cut.parts.empty()) return cut;
  }
  std::vector<Index> order;
  Distances distances{spread(graph, 0, order)};
  if (order.size() < graph.size()) return {connected_pieces(graph), {}};
  distances[1] = spread(graph, order.back(), order);
  distances[2] = spread(graph, furthest_from(distances[0], distances[1]), order);
  Separation cut = cut_along(graph, distances, std::views::reverse(order));
  // A volume's factor costs far more than its ordering, so each of its cuts gets fresh distances.
  constexpr std::size_t kSurfaceCut = 4;
  if (cut.separator.size() * cut.separator.size() <= kSurfaceCut * graph.size()) {
    cut.distances = std::move(distances);
  }
  return cut;
}

Distances Separation::distances_in(std::size_t part) const {
  Distances own;
  for (std::size_t k = 0; k < own.size() && !distances[k].empty(); ++k) {
    own[k].resize(parts[part].size());
    std::ranges::transform(parts[part], own[k].begin(), [&](Index v) { return distances[k][v]; });
  }
  return own;
}

}  // namespace pliant
