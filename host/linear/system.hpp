#pragma once

#include <vector>

#include "linear.hpp"
#include "linear/graph.hpp"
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

/// The order of the unknowns that suits the solver that was asked for.
std::vector<Index> solving_order(const Graph& graph, Solver asked);

struct SystemRequest {
  /// `kAuto` takes whichever should be quicker for this matrix.
  Solver solver = Solver::kAuto;
  WeightRange weights{};
  /// The length of the vector `kResidual`, at least the matrix's size.
  Index residual_rows = 0;
  /// As `factorize` takes it.
  double least_pivot = 0;
  /// If this is given, a direct solve's factor goes here in doubles, and the tables get none.
  kernels::FactorOf<double>* exact = nullptr;
};

/// `matrix` is in that order, and only its upper triangle is read. Throws `BadPivot` for a row of its own,
/// and `SolveError` for a coarse level's.
System make_system(const kernels::SparseMatrix& matrix, const SystemRequest& request);

}  // namespace pliant
