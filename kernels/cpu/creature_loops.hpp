#pragma once

#include <cstddef>

#include "shared/lake_view.hpp"

namespace pliant::kernels::cpu {

/// Both work on the members from `first` up to `end`.
void step_creatures(const fast::LakeView& lake, std::size_t first, std::size_t end, int steps);
void deform_creatures(const fast::LakeView& lake, std::size_t first, std::size_t end, double lead,
                      PointsOut positions);

}  // namespace pliant::kernels::cpu
