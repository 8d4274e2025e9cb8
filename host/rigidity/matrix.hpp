#pragma once

#include "rigidity/plan.hpp"

// The matrix of the global step: the Laplacian of a plan's elements, weighted by a + r, among its free rows.

namespace pliant::rigidity {

/// Its upper triangle.
kernels::SparseMatrix assemble(const kernels::TargetTables& tables);

/// Gives a plan whose elements are compiled its system and solver.
void factor(Plan& plan, Solver asked);

/// For matrices with the pattern of the plan's own factor, and any weights.
kernels::StackTables stack_of(const kernels::TargetTables& tables);

}  // namespace pliant::rigidity
