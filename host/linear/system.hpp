#pragma once

#include <vector>

#include "linear.hpp"
#include "pliant/rigidity.hpp"

namespace pliant {

/// Solves for the vector `kResidual`, on any backend, and leaves the result in `LinearTables::solution()`.
struct SystemSolver {
  Solver kind = Solver::kCholesky;
  /// For CG, the products that take p to A·p.
  std::vector<kernels::Product> apply;
  /// For CG, the V-cycle: products down to the coarsest vector, which is solved directly, and back up.
  std::vector<kernels::Product> down;
  Index coarsest = kernels::kResidual;
  std::vector<kernels::Product> up;
  /// The value of r·z below which a step is lost in float rounding anyway.
  double negligible = 0;
  /// The share of its first value that r·z has to fall to.
  double reduction = 0;

  void solve(kernels::LinearKernels& linear) const;
};

struct System {
  kernels::LinearTables tables;
  SystemSolver solver;
};

/// The least and the most of a + r over the triangles.
struct WeightRange {
  double least = 1;
  double most = 1;
};

/// What `Solver::kAuto` stands for with this many unknowns.
Solver choose_solver(std::size_t unknowns);

/// The solver that was asked for, or what stands for it.
Solver choose_solver(Solver asked, std::size_t unknowns);

/// The order of the unknowns that suits a chosen solver.
std::vector<Index> solving_order(const kernels::SparseMatrix& matrix, Solver solver);

/// `matrix` is in that order. `residual_rows` is the length of the vector `kResidual`, at least its size.
System make_system(const kernels::SparseMatrix& matrix, const WeightRange& weights, Solver solver,
                   Index residual_rows);

}  // namespace pliant
