// Blocked Floyd–Warshall (Venkataraman, Sahni and Mukhopadhyaya 2003). Once a pivot tile is closed, every
// other tile is a min-plus product, which runs from registers as a matrix product does.

#include <hwy/cache_control.h>

#include <array>

#include "cpu/targets.hpp"
#include "cpu/threads.hpp"
#include "shared/adjacency.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/routes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pliant::kernels::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<double, 8>;
constexpr std::size_t kLanes = hn::MaxLanes(Tag());
constexpr std::size_t kTile = 64;

void close_pivot(double* tile, std::size_t stride) {
  for (std::size_t k = 0; k < kTile; ++k) {
    for (std::size_t i = 0; i < kTile; ++i) {
      const auto via = hn::Set(Tag(), tile[i * stride + k]);
      for (std::size_t j = 0; j < kTile; j += kLanes) {
        double* const entry = tile + i * stride + j;
        hn::StoreU(hn::Min(hn::LoadU(Tag(), entry), hn::Add(via, hn::LoadU(Tag(), tile + k * stride + j))),
                   Tag(), entry);
      }
    }
  }
}

/// c = min(c, a ⊗ b). `c` may be `a` or `b`: whatever is read from it is the length of some route.
void relax(double* c, const double* a, const double* b, std::size_t stride) {
  constexpr std::size_t kRows = 4;
  struct Row {
    hn::Vec<Tag> left;
    hn::Vec<Tag> right;
  };
  // Packed strips of `b` are aligned and share a few pages; in place, each row has a page of its own.
  std::array<std::array<Row, kTile>, kTile / (2 * kLanes)> strips;
  for (std::size_t k = 0; k < kTile; ++k) {
    for (std::size_t s = 0; s < strips.size(); ++s) {
      const double* const entry = b + k * stride + s * 2 * kLanes;
      strips[s][k] = {hn::LoadU(Tag(), entry), hn::LoadU(Tag(), entry + kLanes)};
    }
  }
  const auto far = hn::Set(Tag(), fast::kNoRoute);
  for (std::size_t i = 0; i < kTile; i += kRows) {
    for (std::size_t s = 0; s < strips.size(); ++s) {
      std::array<Row, kRows> best;
      double* const corner = c + i * stride + s * 2 * kLanes;
#pragma GCC unroll 4
      for (std::size_t r = 0; r < kRows; ++r) {
        // `c` is read last, so that it comes from memory while the product runs.
        hwy::Prefetch(corner + r * stride + 2 * kLanes - 1);
        best[r] = {far, far};
      }
#pragma GCC unroll 2
      for (std::size_t k = 0; k < kTile; ++k) {
#pragma GCC unroll 4
        for (std::size_t r = 0; r < kRows; ++r) {
          const auto via = hn::Set(Tag(), a[(i + r) * stride + k]);
          best[r] = {hn::Min(best[r].left, hn::Add(via, strips[s][k].left)),
                     hn::Min(best[r].right, hn::Add(via, strips[s][k].right))};
        }
      }
#pragma GCC unroll 4
      for (std::size_t r = 0; r < kRows; ++r) {
        double* const entry = corner + r * stride;
        hn::StoreU(hn::Min(best[r].left, hn::LoadU(Tag(), entry)), Tag(), entry);
        hn::StoreU(hn::Min(best[r].right, hn::LoadU(Tag(), entry + kLanes)), Tag(), entry + kLanes);
      }
    }
  }
}

void choose_hops(const WeightedGraph& graph, std::size_t from, const double* distance, std::size_t stride,
                 Hop* hops) {
  for (std::size_t j = 0; j < graph.size(); j += kLanes) {
    auto least = hn::Set(Tag(), fast::kNoRoute);
    auto chosen = hn::Set(Tag(), kNoHop);
    for (Index e = graph.offsets[from]; e < graph.offsets[from + 1]; ++e) {
      const auto through = hn::Add(hn::Set(Tag(), graph.edges[e].weight),
                                   hn::LoadU(Tag(), distance + graph.edges[e].to * stride + j));
      chosen = hn::IfThenElse(hn::Lt(through, least), hn::Set(Tag(), e - graph.offsets[from]), chosen);
      least = hn::Min(least, through);
    }
    std::array<double, kLanes> each{};
    hn::StoreU(chosen, Tag(), each.data());
    for (std::size_t lane = 0; lane < std::min(kLanes, graph.size() - j); ++lane) {
      hops[j + lane] = static_cast<Hop>(each[lane]);
    }
  }
}

void close(std::vector<std::uint64_t>& bits, std::size_t states) {
  const hn::CappedTag<std::uint64_t, 4> tag;
  const std::size_t words = closure_words(states);
  for (std::size_t k = 0; k < states; ++k) {
    const std::uint64_t* const onward = &bits[k * words];
    for (std::uint64_t* row = bits.data(); row != bits.data() + bits.size(); row += words) {
      if ((row[k / 64] >> k % 64 & 1U) == 0) continue;
      std::size_t w = 0;
      for (; w + hn::Lanes(tag) <= words; w += hn::Lanes(tag)) {
        hn::StoreU(hn::Or(hn::LoadU(tag, row + w), hn::LoadU(tag, onward + w)), tag, row + w);
      }
      for (; w < words; ++w) row[w] |= onward[w];
    }
  }
}

void fill_routes(const Threads& threads, const WeightedGraph& graph, Routes& routes) {
  const std::size_t tiles = (graph.size() + kTile - 1) / kTile;
  // A stride that is no power of two keeps a tile's rows in different cache sets.
  const std::size_t stride = tiles * kTile + 8;
  std::vector<double> distance = fast::direct_distances(graph, tiles * kTile, stride);
  const auto at = [&](std::size_t i, std::size_t j) { return &distance[(i * stride + j) * kTile]; };
  for (std::size_t k = 0; k < tiles; ++k) {
    close_pivot(at(k, k), stride);
    threads.for_each(tiles, [&](std::size_t j) {
      if (j != k) relax(at(k, j), at(k, k), at(k, j), stride);
    });
    threads.for_each(tiles, [&](std::size_t i) {
      // The row's own tile in the pivot column comes first, as the rest of the row reads it.
      for (std::size_t j = k; j < k + tiles && i != k; ++j) {
        relax(at(i, j % tiles), at(i, k), at(k, j % tiles), stride);
      }
    });
  }
  threads.for_each(graph.size(), [&](std::size_t i) {
    choose_hops(graph, i, distance.data(), stride, &routes.hops[i * graph.size()]);
  });
  close(routes.closure, graph.size());
}

}  // namespace pliant::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pliant::kernels::cpu {

HWY_EXPORT(fill_routes);

Routes find_routes(std::size_t threads, const WeightedGraph& graph) {
  Routes routes{fast::direct_reach(graph), std::vector<Hop>(graph.size() * graph.size())};
  HWY_DYNAMIC_DISPATCH(fill_routes)(Threads(threads), graph, routes);
  return routes;
}

}  // namespace pliant::kernels::cpu
#endif
