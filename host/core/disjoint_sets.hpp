#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <vector>

#include "pliant/geometry.hpp"

namespace pliant {

/// Union–find in which a set's representative is always its lowest member.
class DisjointSets {
 public:
  explicit DisjointSets(std::size_t size) : parent_(size) {
    std::iota(parent_.begin(), parent_.end(), Index{0});
  }

  Index find(Index i) {
    while (parent_[i] != i) i = parent_[i] = parent_[parent_[i]];
    return i;
  }

  void join(Index a, Index b) {
    a = find(a);
    b = find(b);
    parent_[std::max(a, b)] = std::min(a, b);
  }

  /// Each member's representative.
  std::vector<Index> representatives() {
    for (Index& parent : parent_) parent = parent_[parent];
    return parent_;
  }

 private:
  std::vector<Index> parent_;
};

}  // namespace pliant
