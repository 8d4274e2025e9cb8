#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "anatomy/body/physique.hpp"
#include "rigging/strands.hpp"

namespace pliant::rigging {

/// A weight for each of a surface's nodes and each bone that holds flesh.
struct Paint {
  [[nodiscard]] std::span<float> of(Index node) {
    return std::span(weights).subspan(node * joints.size(), joints.size());
  }
  [[nodiscard]] std::span<const float> of(Index node) const {
    return std::span(weights).subspan(node * joints.size(), joints.size());
  }
  [[nodiscard]] std::size_t column_of(Index joint) const {
    return std::ranges::lower_bound(joints, joint) - joints.begin();
  }

  /// They rise.
  std::vector<Index> joints;
  std::vector<float> weights;
  /// For each node: the area that it stands for, and how far it is from the body's solid.
  std::vector<double> areas;
  std::vector<double> gaps;
};

/// The surface is in the body's coordinates, and is wound outwards.
Paint paint_weights(const Surface& surface, const anatomy::Physique& body, const Strands& strands);

}  // namespace pliant::rigging
