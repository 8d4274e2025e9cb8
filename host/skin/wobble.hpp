#pragma once

#include <cstddef>
#include <span>

#include "skin/armature.hpp"

namespace pliant::skinning {

/// How far a player, which blends each joint's keys on their own, takes a vertex off its path between frames.
struct Wobble {
  double distance = 0;
  /// It is half a frame after this one.
  std::size_t frame = 0;
};

/// The worst in one clip, whose `keys` are frames × joints. The path is the cubic through the four nearest
/// frames, and a step counts only if the doubt about that path cannot explain it.
Wobble find_wobble(const Armature& armature, std::span<const Transform> keys);

}  // namespace pliant::skinning
