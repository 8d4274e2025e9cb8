// Cuts a surface in two. The vertices at one distance from an end of it are a cut already, so the best such
// level says where to look, and a maximum flow through the band around it finds the shortest cut there.

#include "linear/separator.hpp"

#include <algorithm>
#include <array>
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
/// A surface's cut is within a few times the root of its size. This is the most, squared.
constexpr std::size_t kLongestCut = 25;

enum Side : std::uint8_t { kBelow, kAbove, kCut };

/// For each vertex. Those of an edge's ends differ by at most 1.
using Levels = std::vector<Index>;

/// The number of edges from `seed`, or `kNoIndex`. `reached` gets the vertices that have one, nearest first.
Levels spread(const Graph& graph, Index seed, std::vector<Index>& reached) {
  Levels levels(graph.size(), kNoIndex);
  reached.resize(std::size_t{graph.size()} + 1);
  levels[reached[0] = seed] = 0;
  std::size_t end = 1;
  for (std::size_t next = 0; next < end; ++next) {
    const Index level = levels[reached[next]] + 1;
    // Without a branch, which would be as good as random.
    for (const Index other : graph.around(reached[next])) {
      reached[end] = other;
      end += levels[other] == kNoIndex ? 1 : 0;
      levels[other] = std::min(levels[other], level);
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

/// Half the difference of two distances, whose levels run straight between the two ends.
Levels between(const Levels& one, const Levels& other) {
  const Index most = std::ranges::max(other);
  Levels levels(one.size());
  for (std::size_t v = 0; v < one.size(); ++v) levels[v] = (one[v] + most - other[v]) / 2;
  return levels;
}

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
  explicit Band(const Levels& of) : levels(&of) {
    std::vector<Index> below(std::size_t{std::ranges::max(of)} + 2);
    for (const Index level : of) ++below[level + 1];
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

  const Levels* levels;
  double cost = std::numeric_limits<double>::infinity();
  Index first = 0;
  Index middle = 0;
  Index last = 0;
};

/// As many paths across a band as share no vertex. By Menger's theorem the shortest cut has one of each.
class Crossings {
 public:
  Crossings(const Graph& graph, const Band& band)
      : graph_(graph), band_(band), levels_(*band.levels), behind_(graph.size()), entered_(graph.size()) {
    std::iota(behind_.begin(), behind_.end(), Index{0});
    std::vector<Index> starts;
    for (Index v = 0; v < graph.size(); ++v) {
      if (levels_[v] < band.first) entered_[v] = kNoIndex;
      if (levels_[v] + 1 == band.first) starts.push_back(v);
    }
    for (bool found = true; std::exchange(found, false);) {
      ++round_;
      for (const Index start : starts) found = reroute(start) || found;
    }
  }

  [[nodiscard]] std::vector<Side> sides() const {
    std::vector<Side> side(graph_.size());
    for (Index v = 0; v < side.size(); ++v) {
      side[v] = entered_[v] == kNoIndex ? kBelow : entered_[v] == round_ ? kCut : kAbove;
    }
    for (Index v = 0; v < side.size(); ++v) {
      if (entered_[v] == round_) side[behind_[v]] = kBelow;
    }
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
      Index height = entered_[from] < round_ ? 1 : 0;
      for (const Index other : graph_.around(from)) {
        const Index own = entered_[other] < round_ ? levels_[behind_[other]] + 2 : 0;
        best = own > height ? other : best;
        height = std::max(height, own);
      }
      if (height == 0) {
        steps_.pop_back();
      } else if (levels_[best] <= band_.last) {
        entered_[best] = round_;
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
  /// The last round that entered each vertex. Below the band it is `kNoIndex`, which no round comes after.
  std::vector<Index> entered_;
  Index round_ = 0;
  std::vector<Step> steps_;
};

}  // namespace

Separation separate(const Graph& graph) {
  std::vector<Index> order;
  const Levels out = spread(graph, 0, order);
  if (order.size() < graph.size()) return {connected_pieces(graph), {}};
  const Levels back = spread(graph, order.back(), order);
  const Levels aside = spread(graph, furthest_from(out, back), order);
  const std::array halfway{between(out, back), between(out, aside), between(back, aside)};
  const Band band = std::ranges::min(
      {Band(out), Band(back), Band(aside), Band(halfway[0]), Band(halfway[1]), Band(halfway[2])}, {},
      &Band::cost);
  if (std::isinf(band.cost)) return {};

  std::vector<Side> side = Crossings(graph, band).sides();
  const auto count = [&](Side which) { return static_cast<std::size_t>(std::ranges::count(side, which)); };
  if (cost_of(count(kCut), count(kBelow), count(kAbove)) > band.cost) {
    std::ranges::transform(*band.levels, side.begin(), [&](Index level) {
      return level < band.middle ? kBelow : level > band.middle ? kAbove : kCut;
    });
  }
  if (const std::size_t cut = count(kCut); cut * cut > kLongestCut * graph.size()) return {};
  Separation result{{{}, {}}, {}};
  for (const Side which : {kBelow, kAbove}) result.parts[which].reserve(count(which));
  for (const Index v : std::views::reverse(order)) {
    (side[v] == kCut ? result.separator : result.parts[side[v]]).push_back(v);
  }
  return result;
}

}  // namespace pliant
