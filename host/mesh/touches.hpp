#pragma once

#include <span>
#include <vector>

#include "mesh/surface.hpp"

namespace pliant {

/// A place where one piece of a surface lies on another, or passes through it.
struct Touch {
  Index node = 0;
  /// One of the node's triangles, and the nearest triangle of another piece.
  Index own = 0;
  Index other = 0;
  /// How much of the node's piece this touch stands for.
  double area = 0;
};

/// The nodes that are within about `reach` of another piece; of a coarse mesh, those within a fraction of an
/// edge. Where nodes are closer together than `reach`, one stands for its neighbours. If there are flags
/// for the pieces, only those that are set count.
std::vector<Touch> find_touches(const Surface& surface, double reach, std::span<const char> pieces = {});

}  // namespace pliant
