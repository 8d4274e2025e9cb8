#include "linear/supernodes.hpp"

#include <algorithm>
#include <utility>

#include "interrupt.hpp"

namespace pliant {

double Supernodes::Node::operations() const {
  const double all = size;
  const double rest = size - pivots;
  return (all * all * all - rest * rest * rest) / 6;
}

Supernodes::Supernodes(const kernels::SparseMatrix& matrix) {
  const Index size = matrix.row_count();
  // For each row: the first column of the last node that had it, and the nodes whose first later row it is.
  std::vector<Index> seen(size, kNoIndex);
  std::vector<Index> waiting(size, kNoIndex);
  std::vector<Index> next_waiting;
  Node node;
  const auto take = [&](Index row) {
    if (std::exchange(seen[row], node.first) != node.first) rows.push_back(row);
  };
  const auto take_column = [&](Index column) {
    take(column);
    for (const Index row : matrix.columns_of(column)) take(std::max(row, column));
    for (Index child = waiting[column]; child != kNoIndex; child = next_waiting[child]) {
      for (Index k = nodes[child].pivots; k < nodes[child].size; ++k) take(rows[nodes[child].first_row + k]);
    }
  };
  for (Index column = 0; column < size && !too_large();) {
    if (nodes.size() % 1024 == 0) check_interrupt();
    node = {.first = column, .first_row = static_cast<Index>(rows.size())};
    // The next column joins if it is this one's parent, while the zeros amount to no more than a column.
    for (std::size_t zeros = 0; column < size && (node.pivots == 0 || seen[column] == node.first);) {
      take_column(column);
      const auto grown = static_cast<Index>(rows.size() - node.first_row);
      zeros += std::size_t{node.pivots} * (grown - node.size);
      if (zeros > grown + 2) break;
      node.size = grown;
      ++node.pivots;
      for (Index child = waiting[column++]; child != kNoIndex; child = next_waiting[child]) {
        nodes[child].parent = static_cast<Index>(nodes.size());
        nodes[child].next_sibling = std::exchange(node.first_child, child);
      }
    }
    rows.resize(node.first_row + node.size);
    std::sort(rows.begin() + node.first_row, rows.end());
    next_waiting.push_back(
        node.pivots == node.size
            ? kNoIndex
            : std::exchange(waiting[rows[node.first_row + node.pivots]], static_cast<Index>(nodes.size())));
    nodes.push_back(node);
    entries += node.entries();
    operations += node.operations();
  }
}

}  // namespace pliant
