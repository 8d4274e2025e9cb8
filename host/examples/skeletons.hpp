#pragma once

#include <cstddef>

#include "pliant/asset.hpp"

namespace pliant::examples {

/// How one rigger's skeleton of a person differs from another's.
struct Build {
  double size = 1;
  /// Degrees by which the arms are lowered from a T.
  double arms = 0;
  /// Joints from above the hips to the chest.
  int spine = 3;
  /// A further joint halfway along each upper arm and forearm.
  bool has_twists = false;
  /// The feet hang from the root.
  bool has_loose_feet = false;
  /// No name means anything, and each joint has axes of its own.
  bool is_scrambled = false;
  /// Under a node that mirrors it.
  bool is_mirrored = false;
};

/// About 1.8 high at size 1, on the floor and facing +z. It has a root, and five fingers on each hand, and no
/// mesh.
Asset person(const Build& build);

/// A clip at 30 frames a second in which every bone but the root sways, and the hips go forward.
Clip wriggle(const Asset& person, std::size_t frames);

}  // namespace pliant::examples
