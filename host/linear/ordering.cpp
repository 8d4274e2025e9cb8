#include "linear/ordering.hpp"

#include <metis.h>

#include <algorithm>
#include <mutex>
#include <numeric>

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "linear/leaf_order.hpp"
#include "linear/separator.hpp"

namespace pliant {
namespace {

/// For a graph that is not like a mesh. `rows` names its vertices, and is put in order.
void order_by_metis(const Graph& graph, std::span<Index> rows) {
  std::vector<idx_t> offsets(graph.offsets.begin(), graph.offsets.end());
  std::vector<idx_t> neighbours(graph.neighbours.begin(), graph.neighbours.end());
  std::vector<idx_t> order(rows.size());
  std::vector<idx_t> position(rows.size());
  auto size = static_cast<idx_t>(rows.size());
  // METIS seeds and draws on the global rand(), so calls repeat only one at a time.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (METIS_NodeND(&size, offsets.data(), neighbours.data(), nullptr, nullptr, order.data(),
                   position.data()) != METIS_OK) {
    fail<SolveError>("METIS could not order {} unknowns; try --solver cg", size);
  }
  const std::vector<Index> names(rows.begin(), rows.end());
  std::ranges::transform(order, rows.begin(), [&](idx_t vertex) { return names[vertex]; });
}

/// `place` is each vertex's number in its part, or `kNoIndex` in the separator.
Graph subgraph(const Graph& graph, std::span<const Index> part, std::span<const Index> place) {
  std::size_t most = 1;
  for (const Index v : part) most += graph.around(v).size();
  Graph own{std::vector<Index>(part.size() + 1), std::vector<Index>(most)};
  Index end = 0;
  for (std::size_t i = 0; i < part.size(); ++i) {
    for (const Index other : graph.around(part[i])) {
      own.neighbours[end] = place[other];
      end += place[other] != kNoIndex ? 1 : 0;
    }
    own.offsets[i + 1] = end;
  }
  own.neighbours.resize(end);
  return own;
}

/// `graph` is the part of `whole` among `rows`, which are put in order: each side of a cut, and then the cut.
void dissect(const Graph& whole, const Graph& graph, std::span<Index> rows, const Distances& inherited = {}) {
  constexpr std::size_t kWorthThreads = 2000;
  check_interrupt();
  const Separation cut = separate(graph, inherited);
  if (cut.parts.empty()) return order_by_metis(graph, rows);
  std::vector<Index> place(rows.begin(), rows.end());
  std::vector<std::span<Index>> runs;
  auto next = rows.begin();
  for (const std::vector<Index>& part : cut.parts) {
    runs.emplace_back(next, part.size());
    for (Index i = 0; i < part.size(); ++i) *next++ = std::exchange(place[part[i]], i);
  }
  for (const Index v : cut.separator) *next++ = std::exchange(place[v], kNoIndex);
  const auto order_part = [&](std::size_t p) {
    runs[p].size() <= kLeafRows
        ? order_leaf(whole, runs[p])
        : dissect(whole, subgraph(graph, cut.parts[p], place), runs[p], cut.distances_in(p));
  };
  if (rows.size() >= kWorthThreads) return share_out(runs.size(), order_part);
  for (std::size_t p = 0; p < runs.size(); ++p) order_part(p);
}

/// Each position's parent in the elimination tree under `order` (Liu 1990).
std::vector<Index> elimination_tree(const Graph& graph, std::span<const Index> order) {
  const std::vector<Index> position = positions_in(order);
  std::vector<Index> parent(order.size(), kNoIndex);
  std::vector<Index> ancestor(order.size(), kNoIndex);
  for (Index i = 0; i < order.size(); ++i) {
    for (const Index other : graph.around(order[i])) {
      for (Index j = position[other]; j < i;) {
        const Index next = std::exchange(ancestor[j], i);
        if (next == kNoIndex) parent[j] = i;
        j = next;
      }
    }
  }
  return parent;
}

/// An order with the same factor, in which each subtree of the elimination is one run.
std::vector<Index> by_subtrees(const Graph& graph, std::span<const Index> order) {
  const Index size = graph.size();
  const std::vector<Index> parent = elimination_tree(graph, order);
  std::vector<Index> subtree(size, 1);
  for (Index j = 0; j < size; ++j) {
    if (parent[j] != kNoIndex) subtree[parent[j]] += subtree[j];
  }
  // From the roots down, each subtree takes the last free places below its parent.
  std::vector<Index> free_end(size);
  std::vector<Index> postorder(size);
  Index roots_end = size;
  for (Index j = size; j-- > 0;) {
    Index& end = parent[j] == kNoIndex ? roots_end : free_end[parent[j]];
    free_end[j] = end - 1;
    postorder[end - 1] = order[j];
    end -= subtree[j];
  }
  return postorder;
}

}  // namespace

std::vector<Index> elimination_order(const Graph& graph) {
  std::vector<Index> order(graph.size());
  std::iota(order.begin(), order.end(), Index{0});
  graph.size() <= kLeafRows ? order_leaf(graph, order) : dissect(graph, graph, order);
  return by_subtrees(graph, order);
}

std::vector<Index> banded_order(const Graph& graph) {
  std::vector<Index> order;
  std::vector<char> seen(graph.size());
  for (Index seed = 0, next = 0; seed < graph.size(); ++seed) {
    if (std::exchange(seen[seed], 1) == 0) order.push_back(seed);
    for (; next < order.size(); ++next) {
      for (const Index other : graph.around(order[next])) {
        if (std::exchange(seen[other], 1) == 0) order.push_back(other);
      }
    }
  }
  return order;
}

std::vector<Index> positions_in(std::span<const Index> order) {
  std::vector<Index> position(order.size());
  for (Index i = 0; i < order.size(); ++i) position[order[i]] = i;
  return position;
}

kernels::SparseMatrix permuted(const kernels::SparseMatrix& matrix, std::span<const Index> order) {
  const std::vector<Index> position = positions_in(order);
  kernels::SparseMatrix result{matrix.column_count, std::vector<Index>(order.size() + 2),
                               std::vector<Index>(matrix.columns.size()),
                               std::vector<double>(matrix.columns.size())};
  std::vector<Index>& ends = result.offsets;
  for (const Index column : matrix.columns) ++ends[position[column] + 2];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  ends.pop_back();
  // Each row is dealt out as the column that it also is, so the rows need no sorting.
  for (Index i = 0; i < order.size(); ++i) {
    for (Index k = matrix.offsets[order[i]]; k < matrix.offsets[order[i] + 1]; ++k) {
      const Index place = ends[position[matrix.columns[k]] + 1]++;
      result.columns[place] = i;
      result.values[place] = matrix.values[k];
    }
  }
  return result;
}

}  // namespace pliant
