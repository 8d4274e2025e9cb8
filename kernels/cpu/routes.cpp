// Blocked Floyd–Warshall (Venkataraman, Sahni and Mukhopadhyaya 2003). Once a pivot tile is closed, every
// other tile is a min-plus product, which runs from registers as a matrix product does.

#include <hwy/cache_control.h>

#include <array>

#include "cpu/targets.hpp"
#include "cpu/threads.hpp"
#include "interrupt.hpp"
#include "shared/adjacency.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/routes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pliant::kernels::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::CappedTag<T, 64 / sizeof(T)>;
template <class T>
constexpr std::size_t kLanes = hn::MaxLanes(Tag<T>());
constexpr std::size_t kTile = 64;

template <class T>
void close_pivot(T* tile, std::size_t stride) {
  for (std::size_t k = 0; k < kTile; ++k) {
    for (std::size_t i = 0; i < kTile; ++i) {
      const auto via = hn::Set(Tag<T>(), tile[i * stride + k]);
      for (std::size_t j = 0; j < kTile; j += kLanes<T>) {
        T* const entry = tile + i * stride + j;
        hn::StoreU(
            hn::Min(hn::LoadU(Tag<T>(), entry), hn::Add(via, hn::LoadU(Tag<T>(), tile + k * stride + j))),
            Tag<T>(), entry);
      }
    }
  }
}

/// c = min(c, a ⊗ b). `c` may be `a` or `b`: whatever is read from it is the length of some route.
template <class T>
void relax(T* c, const T* a, const T* b, std::size_t stride) {
  constexpr std::size_t kRows = 4;
  struct Row {
    hn::Vec<Tag<T>> left;
    hn::Vec<Tag<T>> right;
  };
  // Packed strips of `b` are aligned and share a few pages; in place, each row has a page of its own.
  std::array<std::array<Row, kTile>, kTile / (2 * kLanes<T>)> strips;
  const auto far = hn::Set(Tag<T>(), fast::kNoRoute<T>);
  for (std::size_t k = 0; k < kTile; ++k) {
    for (std::size_t s = 0; s < strips.size(); ++s) {
      const T* const entry = b + k * stride + s * 2 * kLanes<T>;
      strips[s][k] = {hn::LoadU(Tag<T>(), entry), hn::LoadU(Tag<T>(), entry + kLanes<T>)};
    }
  }
  for (std::size_t i = 0; i < kTile; i += kRows) {
    for (std::size_t s = 0; s < strips.size(); ++s) {
      std::array<Row, kRows> best;
      T* const corner = c + i * stride + s * 2 * kLanes<T>;
#pragma GCC unroll 4
      for (std::size_t r = 0; r < kRows; ++r) {
        // `c` is read last, so that it comes from memory while the product runs.
        hwy::Prefetch(corner + r * stride + 2 * kLanes<T> - 1);
        best[r] = {far, far};
      }
#pragma GCC unroll 2
      for (std::size_t k = 0; k < kTile; ++k) {
#pragma GCC unroll 4
        for (std::size_t r = 0; r < kRows; ++r) {
          const auto via = hn::Set(Tag<T>(), a[(i + r) * stride + k]);
          best[r] = {hn::Min(best[r].left, hn::Add(via, strips[s][k].left)),
                     hn::Min(best[r].right, hn::Add(via, strips[s][k].right))};
        }
      }
#pragma GCC unroll 4
      for (std::size_t r = 0; r < kRows; ++r) {
        T* const entry = corner + r * stride;
        hn::StoreU(hn::Min(best[r].left, hn::LoadU(Tag<T>(), entry)), Tag<T>(), entry);
        hn::StoreU(hn::Min(best[r].right, hn::LoadU(Tag<T>(), entry + kLanes<T>)), Tag<T>(),
                   entry + kLanes<T>);
      }
    }
  }
}

template <class T>
void choose_hops(const WeightedGraph& graph, std::size_t from, const T* distance, std::size_t stride,
                 Hop* hops) {
  for (std::size_t j = 0; j < graph.size(); j += kLanes<T>) {
    auto least = hn::Set(Tag<T>(), fast::kNoRoute<T>);
    auto chosen = hn::Set(Tag<T>(), kNoHop);
    for (Index e = graph.offsets[from]; e < graph.offsets[from + 1]; ++e) {
      const auto through = hn::Add(hn::Set(Tag<T>(), static_cast<T>(graph.edges[e].weight)),
                                   hn::LoadU(Tag<T>(), distance + graph.edges[e].to * stride + j));
      chosen = hn::IfThenElse(hn::Lt(through, least),
                              hn::Set(Tag<T>(), static_cast<T>(e - graph.offsets[from])), chosen);
      least = hn::Min(least, through);
    }
    std::array<T, kLanes<T>> each{};
    hn::StoreU(chosen, Tag<T>(), each.data());
    for (std::size_t lane = 0; lane < std::min(kLanes<T>, graph.size() - j); ++lane) {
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

/// Returns false if a route may be too long for `T`.
template <class T>
bool fill_hops(const Threads& threads, const WeightedGraph& graph, Routes& routes) {
  const std::size_t tiles = (graph.size() + kTile - 1) / kTile;
  // A stride that is no power of two keeps a tile's rows in different cache sets.
  const std::size_t stride = tiles * kTile + 64 / sizeof(T);
  std::vector<T> distance = fast::direct_distances<T>(graph, tiles * kTile, stride);
  const auto at = [&](std::size_t i, std::size_t j) { return &distance[(i * stride + j) * kTile]; };
  for (std::size_t k = 0; k < tiles; ++k) {
    check_interrupt();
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
  if constexpr (std::is_integral_v<T>) {
    // Sums stop at `kNoRoute`. A route that passes it has a beginning that ends within one edge of it.
    const auto is_near = [](T d) {
      return d >= fast::kNoRoute<T> - fast::kHeaviestNarrow && d < fast::kNoRoute<T>;
    };
    if (std::count_if(distance.begin(), distance.end(), is_near) > 0) return false;
  }
  threads.for_each(graph.size(), [&](std::size_t i) {
    choose_hops(graph, i, distance.data(), stride, &routes.hops[i * graph.size()]);
  });
  return true;
}

void fill_routes(const Threads& threads, const WeightedGraph& graph, Routes& routes) {
  const std::optional<WeightedGraph> narrow = fast::narrowed(graph);
  if (!narrow || !fill_hops<std::int32_t>(threads, *narrow, routes)) {
    fill_hops<double>(threads, graph, routes);
  }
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
