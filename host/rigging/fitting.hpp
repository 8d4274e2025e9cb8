#pragma once

#include <map>

#include "anatomy/body/physique.hpp"
#include "retarget/figure.hpp"
#include "rigging/strands.hpp"

namespace pliant::rigging {

/// One figure's joints, put into another body.
struct Fitting {
  /// Joints of the figure that go to places of their own, in the body's coordinates.
  using Moves = std::map<Index, Vec3>;

  /// Throws `InputError`, which starts with `name`, unless they stand on as many legs in the same way.
  Fitting(const retargeting::Figure& like, const anatomy::Physique& body, std::string_view name,
          const Moves& moves = {});

  /// For each joint of the figure's skeleton, in the body's coordinates. Scales are the figure's.
  retargeting::Transforms pose;
  Strands strands;
};

}  // namespace pliant::rigging
