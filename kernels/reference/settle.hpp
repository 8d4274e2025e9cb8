#pragma once

#include <span>

#include "rigidity_tables.hpp"

namespace pliant::kernels::reference {

/// Settles one solved frame of a face, in place.
void settle(const SourceTables& source, const TargetTables& target, std::span<const Vec3> pose,
            std::span<Vec3> frame);

}  // namespace pliant::kernels::reference
