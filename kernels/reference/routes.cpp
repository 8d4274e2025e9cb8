// Warshall (1962) and Floyd (1962), as they wrote them.

#include "../routes.hpp"
#include "interrupt.hpp"

#include <algorithm>
#include <limits>

namespace pliant::kernels::reference {

Routes find_routes(const WeightedGraph& graph) {
  constexpr double kFar = std::numeric_limits<double>::infinity();
  const std::size_t n = graph.size();
  std::vector<char> reaches(n * n);
  std::vector<double> distance(n * n, kFar);
  for (std::size_t i = 0; i < n; ++i) {
    for (Index e = graph.offsets[i]; e < graph.offsets[i + 1]; ++e) {
      const auto [weight, to] = graph.edges[e];
      reaches[i * n + to] = 1;
      distance[i * n + to] = std::min(distance[i * n + to], weight);
    }
    reaches[i * n + i] = 1;
    distance[i * n + i] = 0;
  }
  for (std::size_t k = 0; k < n; ++k) {
    check_interrupt();
    for (std::size_t i = 0; i < n; ++i) {
      for (std::size_t j = 0; j < n && reaches[i * n + k] != 0; ++j) {
        if (reaches[k * n + j] != 0) reaches[i * n + j] = 1;
        distance[i * n + j] = std::min(distance[i * n + j], distance[i * n + k] + distance[k * n + j]);
      }
    }
  }

  Routes routes{std::vector<std::uint64_t>(n * closure_words(n)), std::vector<Hop>(n * n, kNoHop)};
  for (std::size_t pair = 0; pair < n * n; ++pair) {
    const std::size_t i = pair / n;
    const std::size_t j = pair % n;
    if (reaches[pair] != 0) routes.closure[i * closure_words(n) + j / 64] |= std::uint64_t{1} << j % 64;
    double least = kFar;
    for (Index e = graph.offsets[i]; e < graph.offsets[i + 1]; ++e) {
      const double through = graph.edges[e].weight + distance[graph.edges[e].to * n + j];
      if (through < least) routes.hops[pair] = static_cast<Hop>(e - graph.offsets[i]);
      least = std::min(least, through);
    }
  }
  return routes;
}

}  // namespace pliant::kernels::reference
