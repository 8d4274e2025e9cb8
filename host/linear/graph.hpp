#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "sparse.hpp"

namespace pliant {

/// Undirected, with each edge listed at both ends and none from a vertex to itself.
struct Graph {
  std::vector<Index> offsets{0};
  std::vector<Index> neighbours{};

  [[nodiscard]] Index size() const { return static_cast<Index>(offsets.size() - 1); }
  [[nodiscard]] std::span<const Index> around(Index vertex) const {
    return {neighbours.data() + offsets[vertex], neighbours.data() + offsets[vertex + 1]};
  }
};

/// A symmetric matrix's pattern.
Graph graph_of(const kernels::SparseMatrix& matrix);

/// The edges of `count` triangles or tetrahedra, among the vertices below `size`.
template <std::size_t kCorners>
Graph graph_of(Index size, std::size_t count,
               const std::function<std::array<Index, kCorners>(std::size_t)>& element);

}  // namespace pliant
