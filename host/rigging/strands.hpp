#pragma once

#include <cstdint>
#include <vector>

#include "pliant/geometry.hpp"

namespace pliant::rigging {

/// Bones that follow one another through a trunk, a limb or a digit, in the coordinates of a `Physique`.
struct Strand {
  struct Bone {
    Index joint = 0;
    Vec3 start{};
    /// Whether its border with the bone before is square to that one, so that a heel is the foot's. Else the
    /// border halves their angle.
    bool is_heel = false;
  };

  std::vector<Bone> bones{};
  Vec3 end{};
  /// 1 on the left, -1 on the right and 0 in the middle.
  int side = 0;
  /// The most flesh that it claims around itself. A limb starts within the trunk, which is thicker.
  double radius = 1;
};

/// What the weights are painted for.
struct Strands {
  struct Digits {
    Index hand = kNoIndex;
    /// Each starts with the hand, at the wrist.
    std::vector<Strand> strands{};
  };

  /// The trunk is first.
  std::vector<Strand> body{};
  /// Left, then right.
  std::array<Digits, 2> hands{};
  /// The middles of the bones above and below each elbow and knee.
  std::vector<std::array<Vec3, 2>> hinges{};
  /// For each joint, what a machine would have as one plate with it: the pelvis for all of the trunk, the
  /// forearm for its hand, and the foot for its toes. For most it is the joint itself.
  std::vector<Index> plates{};
};

}  // namespace pliant::rigging
