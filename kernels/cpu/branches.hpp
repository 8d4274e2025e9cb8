#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "pliant/geometry.hpp"

namespace pliant::kernels::cpu {

/// A run of a forest's nodes, split for threads. Those from `first` to `own` are shared out between two
/// sides, of which neither has an ancestor in the other. Those from `own` to `end` come after both.
struct Branch {
  Index first = 0;
  Index own = 0;
  Index end = 0;
  /// None, or two.
  std::vector<Branch> sides{};
};

/// A node's parent comes after it, or is `kNoIndex`. No run is split whose nodes' work is below `least_work`,
/// or is a small share of that of each of the current threads.
Branch split_forest(std::span<const Index> parents, std::span<const double> work, double least_work);

}  // namespace pliant::kernels::cpu
