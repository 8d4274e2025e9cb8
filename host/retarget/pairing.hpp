#pragma once

#include <vector>

#include "retarget/chains.hpp"
#include "retarget/figure.hpp"

namespace pliant::retargeting {

struct Pairing {
  Pairing(const Figure& source, const Figure& target);

  Links links;
  /// For each of the target's pairs of limbs, the source's, or `kNoIndex`.
  std::vector<Index> limbs;
  /// Whether the two are one skeleton, fitted to different meshes.
  bool is_one_skeleton = false;
};

/// The joints, other than the first, that lie on the bone between two places of a limb's chain. They are
/// there to share its twist. Each comes with how far along the bone it lies.
std::vector<Knot> twisters_of(const Body& body, const Limb& limb, std::size_t first, std::size_t end);

}  // namespace pliant::retargeting
