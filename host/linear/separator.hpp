#pragma once

#include <vector>

#include "linear/graph.hpp"

namespace pliant {

/// Parts of a graph with no edge between any two, and the vertices that have to go to make it so.
struct Separation {
  std::vector<std::vector<Index>> parts;
  std::vector<Index> separator;
};

/// The graph's connected pieces, if it has several; else two sides of a short cut. It has no parts if it
/// finds no such cut, as in a graph that is not like a surface. It works best if vertex 0 is far out, and
/// each side starts with such a vertex.
Separation separate(const Graph& graph);

}  // namespace pliant
