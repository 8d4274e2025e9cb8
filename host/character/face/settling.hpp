#pragma once

#include "character/face/pair.hpp"
#include "character/face/rig.hpp"
#include "rigidity/plan.hpp"

namespace pliant::character {

/// The stage that moves a face. It also lets what the source does not drive give way in `model`.
rigidity::Stage settling_stage(const FacePair& pair, const FaceRig& rig, const RigidityOptions& options,
                               rigidity::Model& model);

}  // namespace pliant::character
