#pragma once

#include <cstddef>
#include <vector>

#include "skin/levels.hpp"

namespace pliant::skinning {

struct Clusters {
  std::size_t count = 0;
  /// For each node.
  std::vector<Index> cluster_of;
  /// The squared distances from each cluster's best rigid motion, over all vertices and frames.
  double misfit = 0;
};

/// Cuts a level into at most `count` connected parts that move as rigidly as can be. From single nodes, it
/// keeps merging the two neighbours that lose least by sharing one motion.
Clusters rigid_clusters(const Level& level, std::size_t count);

}  // namespace pliant::skinning
