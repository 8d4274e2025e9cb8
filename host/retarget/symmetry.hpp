#pragma once

#include <array>
#include <vector>

#include "retarget/body.hpp"

namespace pliant::retargeting {

/// The first joints of two branches that leave the middle of a body together: the one towards +x, and the
/// other.
using Twins = std::array<Index, 2>;

/// For a body whose mirror plane is square to x. The longest come first, and none is small beside those.
std::vector<Twins> find_twins(const Body& body);

struct Squared {
  /// What took the pose there.
  Quaternion turn;
  /// How far the pose is from its mirror image, over the body's size.
  double asymmetry = 0;

  [[nodiscard]] bool is_symmetric() const { return asymmetry < 0.04; }
};

/// Gives the body this pose, turned so that its mirror plane is square to x. What is up stays so.
Squared square_up(Body& body, const Transforms& pose);

Transforms turned(Transforms pose, const Quaternion& turn);

}  // namespace pliant::retargeting
