#pragma once

#include <vector>

#include "rigging/painting.hpp"

namespace pliant::rigging {

/// How one piece of a surface is held.
struct Hold {
  /// The bone that holds most of it, or where it touches the body.
  Index joint = 0;
  /// Whether that bone should hold all of it, as of a helmet, a buckle, a plate or a sword.
  bool is_hard = false;
  /// Whether it is hard, and the bone has other flesh.
  bool is_gear = false;
  /// Whether it is too far from the body to be carried.
  bool is_scenery = false;
};

/// One for each piece. The arguments are those of `paint_weights`, and its result.
std::vector<Hold> find_holds(const Surface& surface, const anatomy::Physique& body, const Strands& strands,
                             const Paint& paint);

}  // namespace pliant::rigging
