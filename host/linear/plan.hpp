#pragma once

#include "columns.hpp"
#include "linear/system.hpp"

namespace pliant::linear {

struct Plan {
  /// The user's own entries, without their values.
  kernels::SparseMatrix pattern;
  kernels::SystemTables tables;
  SystemSolver solver;
  Notes notes;
};

/// Throws `InputError` if the matrix is not positive definite by more than rounding, and a factorisation of a
/// few seconds shows it.
void check_definite(const kernels::SystemTables& tables);

Workload workload_of(const Plan& plan, double columns);

}  // namespace pliant::linear
