#pragma once

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>

#include "pliant/states.hpp"
#include "routes.hpp"

// The matrices that the CPU and CUDA start from.

namespace pliant::kernels::fast {

/// Two of these add up without overflow.
template <class T>
inline constexpr T kNoRoute = std::numeric_limits<T>::has_infinity ? std::numeric_limits<T>::infinity()
                                                                   : std::numeric_limits<T>::max() / 2;

inline constexpr std::int32_t kHeaviestNarrow = 1 << 27;

/// The same order of routes in the smallest whole weights, if those are worth trying in 32 bits, which
/// doubles the lanes.
inline std::optional<WeightedGraph> narrowed(WeightedGraph graph) {
  const auto cost = [](const WeightedEdge& edge) {
    return static_cast<std::int64_t>(edge.weight / kMaxStates);
  };
  std::int64_t unit = 0;
  for (const WeightedEdge& edge : graph.edges) unit = std::gcd(unit, cost(edge));
  for (WeightedEdge& edge : graph.edges) {
    const std::size_t units = unit == 0 ? 0 : cost(edge) / unit;
    edge.weight = static_cast<double>(units * (graph.size() + 1) + 1);
    if (edge.weight > kHeaviestNarrow) return std::nullopt;
  }
  return graph;
}

/// `rows` × `stride`, both at least the graph's size.
template <class T>
std::vector<T> direct_distances(const WeightedGraph& graph, std::size_t rows, std::size_t stride) {
  std::vector<T> distance(rows * stride, kNoRoute<T>);
  for (std::size_t i = 0; i < graph.size(); ++i) {
    distance[i * stride + i] = 0;
    for (Index e = graph.offsets[i]; e < graph.offsets[i + 1]; ++e) {
      T& entry = distance[i * stride + graph.edges[e].to];
      entry = std::min(entry, static_cast<T>(graph.edges[e].weight));
    }
  }
  return distance;
}

inline std::vector<std::uint64_t> direct_reach(const WeightedGraph& graph) {
  const std::size_t words = closure_words(graph.size());
  std::vector<std::uint64_t> bits(graph.size() * words);
  for (std::size_t i = 0; i < graph.size(); ++i) {
    const auto set = [&](std::size_t j) { bits[i * words + j / 64] |= std::uint64_t{1} << j % 64; };
    set(i);
    for (Index e = graph.offsets[i]; e < graph.offsets[i + 1]; ++e) set(graph.edges[e].to);
  }
  return bits;
}

}  // namespace pliant::kernels::fast
