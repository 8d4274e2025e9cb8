#pragma once

#include <span>

#include "ground_tables.hpp"

namespace pliant::kernels::reference {

/// Stands one solved frame on the floor, in place.
void ground(const GroundTables& tables, std::span<const Vec3> pose, std::span<Vec3> frame);

}  // namespace pliant::kernels::reference
