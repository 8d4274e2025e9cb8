#pragma once

#include "points.hpp"
#include "rigidity_tables.hpp"

namespace pliant::kernels::cpu {

/// Settles `count` solved frames of a face, in place.
void settle(const SourceTables& source, const TargetTables& target, PointsIn poses, std::size_t count,
            PointsOut frames);

}  // namespace pliant::kernels::cpu
