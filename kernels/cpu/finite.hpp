#pragma once

#include <cstddef>

#include "points.hpp"

namespace pliant::kernels::cpu {

/// Whether none of the first `count` points is NaN or infinite. It runs at the speed of the cache.
bool all_finite(PointsIn points, std::size_t count);

}  // namespace pliant::kernels::cpu
