#pragma once

#include <array>
#include <vector>

#include "linear/graph.hpp"

namespace pliant {

/// For each vertex. Those of an edge's ends differ by at most 1.
using Levels = std::vector<Index>;
/// From three vertices that are far apart; or all empty.
using Distances = std::array<Levels, 3>;

/// Parts of a graph with no edge between any two, and the vertices that have to go to make it so.
struct Separation {
  std::vector<std::vector<Index>> parts;
  std::vector<Index> separator;
  /// Only if they were measured for this cut. They serve for the next one too, but would mislead a third.
  Distances distances{};

  [[nodiscard]] Distances distances_in(std::size_t part) const;
};

/// The graph's connected pieces, if it has several; else two sides of a short cut. It has no parts if it
/// finds no such cut, as in a graph that is not like a mesh. It works best if vertex 0 is far out, and
/// each side starts with such a vertex.
Separation separate(const Graph& graph, const Distances& inherited);

}  // namespace pliant
