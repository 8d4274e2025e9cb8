#include "linear/graph.hpp"

#include <limits>
#include <numeric>
#include <utility>

#include "core/fail.hpp"

namespace pliant {

Graph graph_of(const kernels::SparseMatrix& matrix) {
  Graph graph;
  graph.neighbours.reserve(matrix.columns.size());
  for (Index row = 0; row < matrix.row_count(); ++row) {
    for (const Index column : matrix.columns_of(row)) {
      if (column != row) graph.neighbours.push_back(column);
    }
    graph.offsets.push_back(static_cast<Index>(graph.neighbours.size()));
  }
  return graph;
}

template <std::size_t kCorners>
Graph graph_of(Index size, std::size_t count,
               const std::function<std::array<Index, kCorners>(std::size_t)>& element) {
  if (kCorners * (kCorners - 1) * count + size > std::numeric_limits<int>::max()) {
    fail("the mesh is too large: its matrix is past the limit of 2^31 entries");
  }
  Graph graph{std::vector<Index>(std::size_t{size} + 2)};
  std::vector<Index>& ends = graph.offsets;
  for (std::size_t t = 0; t < count; ++t) {
    for (const Index vertex : element(t)) {
      if (vertex < size) ends[vertex + 2] += kCorners - 1;
    }
  }
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<Index>& all = graph.neighbours;
  all.resize(ends.back());
  ends.pop_back();
  for (std::size_t t = 0; t < count; ++t) {
    const std::array corners = element(t);
    for (std::size_t i = 0; i < kCorners; ++i) {
      for (std::size_t k = 1; k < kCorners && corners[i] < size; ++k) {
        all[ends[corners[i] + 1]++] = corners[(i + k) % kCorners];
      }
    }
  }
  std::vector<Index> seen_from(size, kNoIndex);
  for (Index vertex = 0, read = 0, kept = 0; vertex < size; ++vertex) {
    for (seen_from[vertex] = vertex; read < ends[vertex + 1]; ++read) {
      const Index other = all[kept] = all[read];
      kept += other < size && std::exchange(seen_from[other], vertex) != vertex ? 1 : 0;
    }
    ends[vertex + 1] = kept;
  }
  all.resize(ends.back());
  return graph;
}

template Graph graph_of<3>(Index, std::size_t, const std::function<std::array<Index, 3>(std::size_t)>&);
template Graph graph_of<4>(Index, std::size_t, const std::function<std::array<Index, 4>(std::size_t)>&);

}  // namespace pliant
