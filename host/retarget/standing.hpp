#pragma once

#include <span>

#include "retarget/figure.hpp"

namespace pliant::retargeting {

/// A T-pose for an upright figure that was found in some other. `frames` are poses in which it is seen, with
/// y up; its feet are flat in those that have them lowest.
Transforms standing_pose(const Figure& figure, std::span<const Transforms> frames);

/// An upright figure's pose with each leg swung in, foot and all, to hang straight as seen from the front. A
/// capture's skeleton may rest astride, with soles that are then not level.
Transforms with_legs_together(const Figure& figure);

}  // namespace pliant::retargeting
