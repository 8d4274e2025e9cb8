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

/// Throws `InputError` unless the matrix is positive definite, by more than rounding.
kernels::CholeskyFactor checked_factor(const kernels::SparseMatrix& matrix, std::span<const Index> user_rows);

Workload workload_of(const Plan& plan, double columns);

}  // namespace pliant::linear
