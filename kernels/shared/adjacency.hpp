#pragma once

#include <algorithm>
#include <limits>

#include "routes.hpp"

// The matrices that the CPU and CUDA start from.

namespace pliant::kernels::fast {

inline constexpr double kNoRoute = std::numeric_limits<double>::infinity();

/// `rows` × `stride`, both at least the graph's size.
inline std::vector<double> direct_distances(const WeightedGraph& graph, std::size_t rows,
                                            std::size_t stride) {
  std::vector<double> distance(rows * stride, kNoRoute);
  for (std::size_t i = 0; i < graph.size(); ++i) {
    distance[i * stride + i] = 0;
    for (Index e = graph.offsets[i]; e < graph.offsets[i + 1]; ++e) {
      double& entry = distance[i * stride + graph.edges[e].to];
      entry = std::min(entry, graph.edges[e].weight);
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
