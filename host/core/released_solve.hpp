#pragma once

#include <span>

#include "pliant/geometry.hpp"
#include "sparse.hpp"

namespace pliant {

/// As `solve_in_place`, but slower, and with the rounding of release 0.1 to the last bit. That matters where
/// the solution goes on to decide exact ties.
void solve_as_released(const kernels::SparseMatrix& matrix, std::span<Vec3> values);

}  // namespace pliant
