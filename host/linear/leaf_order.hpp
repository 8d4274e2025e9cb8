#pragma once

#include <span>

#include "linear/graph.hpp"

namespace pliant {

inline constexpr std::size_t kLeafRows = 160;

/// Orders up to `kLeafRows` of a graph's vertices, which are eliminated before any of their other neighbours.
void order_leaf(const Graph& graph, std::span<Index> rows);

}  // namespace pliant
