#pragma once

#include "retarget/pairing.hpp"

namespace pliant::retargeting {

/// The target's reference pose with its limbs laid along the source's. Arms, fingers, wings and a person's
/// legs differ by pose, and are turned. The trunk, collars, head, tail, fins and feet differ by nature, and
/// so do the legs of two creatures that both stand on them. On one skeleton the trunk and the collars follow
/// too, as they do when an animator copies rotations.
Transforms matched_pose(const Figure& source, const Figure& target, const Pairing& pairing);

}  // namespace pliant::retargeting
