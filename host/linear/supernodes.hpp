#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "sparse.hpp"

namespace pliant {

/// The shape of a symmetric matrix's Cholesky factor, in runs of columns that share their later rows. A run
/// takes in a few zeros to grow longer.
struct Supernodes {
  static constexpr std::size_t kMostEntries = (std::size_t{1} << 31U) - 1;

  struct Node {
    Index first = 0;
    Index pivots = 0;
    /// Of its front, whose rows are its pivots and then the later ones, rising.
    Index size = 0;
    Index first_row = 0;
    /// The node that has its first later row, and the lists of the nodes that this gives each.
    Index parent = kNoIndex;
    Index first_child = kNoIndex;
    Index next_sibling = kNoIndex;

    [[nodiscard]] std::size_t entries() const {
      return std::size_t{pivots} * (2 * std::size_t{size} - pivots + 1) / 2;
    }
    /// The multiply-adds of its elimination.
    [[nodiscard]] double operations() const;
  };

  /// Stops early once there are too many entries.
  explicit Supernodes(const kernels::SparseMatrix& matrix);

  [[nodiscard]] bool too_large() const { return entries > kMostEntries; }
  [[nodiscard]] std::span<const Index> rows_of(const Node& node) const {
    return std::span(rows).subspan(node.first_row, node.size);
  }

  std::vector<Node> nodes;
  std::vector<Index> rows;
  std::size_t entries = 0;
  double operations = 0;
};

}  // namespace pliant
