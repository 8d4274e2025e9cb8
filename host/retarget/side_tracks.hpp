#pragma once

#include <span>

#include "retarget/plan.hpp"

namespace pliant::retargeting {

/// Adds what goes straight from a track of the source's to one of the target's: the scales of paired joints
/// and the weights of blendshapes. Then each repeat of the skeleton gets the tracks of its original.
void add_side_tracks(const Plan& plan, const Clip& clip, std::span<const double> times, Clip& result);

/// Names the blendshapes that these clips move and the target lacks.
Notes lost_shapes(const Plan& plan, std::span<const Clip> clips);

}  // namespace pliant::retargeting
