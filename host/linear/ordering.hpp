#pragma once

#include <span>
#include <vector>

#include "linear/graph.hpp"

namespace pliant {

/// An order that leaves a Cholesky factor few entries: position i holds the row that is eliminated i-th. It
/// is a nested dissection, in which each subtree of the elimination is one run, and the same on any threads.
std::vector<Index> elimination_order(const Graph& graph);
inline std::vector<Index> elimination_order(const kernels::SparseMatrix& matrix) {
  return elimination_order(graph_of(matrix));
}

/// Breadth first, which keeps neighbours close in memory.
std::vector<Index> banded_order(const Graph& graph);

/// Each row's position in an order.
std::vector<Index> positions_in(std::span<const Index> order);

/// The symmetric matrix with its rows and columns in `order`.
kernels::SparseMatrix permuted(const kernels::SparseMatrix& matrix, std::span<const Index> order);

}  // namespace pliant
