#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "pliant/backend.hpp"
#include "pliant/geometry.hpp"

// Warshall's closure and Floyd's shortest routes, which every backend implements.

namespace pliant::kernels {

/// A weight is a whole number: a cost in fixed point, with 1 for the hop below it. Sums are exact in a
/// double, so every backend and blocking gives the same distances, and no route can loop on transitions that
/// cost nothing.
struct WeightedEdge {
  double weight;
  Index to;
};

/// Each state's edges are in the order in which ties are broken.
struct WeightedGraph {
  std::vector<Index> offsets{0};
  std::vector<WeightedEdge> edges;

  [[nodiscard]] std::size_t size() const { return offsets.size() - 1; }
};

/// An edge among those of one state.
using Hop = std::uint16_t;
inline constexpr Hop kNoHop = 0xFFFF;

struct Routes {
  /// A row of 64-bit words for each state. Each reaches itself.
  std::vector<std::uint64_t> closure;
  /// States × goals. From a state to itself, the first hop of the shortest round.
  std::vector<Hop> hops;
};

constexpr std::size_t closure_words(std::size_t states) { return (states + 63) / 64; }

namespace reference {
Routes find_routes(const WeightedGraph& graph);
}
namespace cpu {
Routes find_routes(std::size_t threads, const WeightedGraph& graph);
}
namespace cuda {
Routes find_routes(const Execution& execution, const WeightedGraph& graph);
}

}  // namespace pliant::kernels
