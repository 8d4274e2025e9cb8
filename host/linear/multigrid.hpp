#pragma once

#include <vector>

#include "sparse.hpp"

namespace pliant {

/// A smoothed-aggregation hierarchy for a Laplacian (Vaněk, Mandel and Brezina 1996).
///
/// With the damped Jacobi step W and the prolongation P, a symmetric V-cycle is
///   x = (2W − W·A·W)·b + P̃·cycle(P̃ᵀ·b), where P̃ = (I − W·A)·P,
/// so a level is three sparse products, and a backend needs no other kernel.
struct Multigrid {
  struct Level {
    /// 2W − W·A·W.
    kernels::SparseMatrix smooth;
    /// P̃.
    kernels::SparseMatrix prolong;
  };

  /// From the finest; at least one.
  std::vector<Level> levels;
  /// In an order for its elimination.
  kernels::SparseMatrix coarsest;
};

Multigrid make_multigrid(const kernels::SparseMatrix& matrix);

}  // namespace pliant
