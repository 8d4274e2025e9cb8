#pragma once

#include <memory>
#include <span>
#include <vector>

#include "sparse.hpp"

namespace pliant {

/// Each column's parent in the elimination tree under `order` (Liu 1990).
std::vector<Index> elimination_tree(const kernels::SparseMatrix& matrix, std::span<const Index> order);

/// A fill-reducing elimination order of a symmetric matrix: position i holds the row eliminated i-th.
/// It is nested dissection (METIS), postordered so that columns with the same pattern are adjacent.
std::vector<Index> elimination_order(const kernels::SparseMatrix& matrix);

/// The symmetric matrix with its rows and columns in `order`.
kernels::SparseMatrix permuted(const kernels::SparseMatrix& matrix, std::span<const Index> order);

/// Factors a symmetric positive definite matrix in the order given. Throws `SolveError`.
kernels::CholeskyFactor factorize(const kernels::SparseMatrix& matrix);
/// For a matrix that `factorize` refuses: the row whose pivot is not positive.
Index bad_pivot(const kernels::SparseMatrix& matrix);

/// Makes the factor of a matrix's first rows and columns into that of all of it. The entries that it has
/// stay.
void extend(kernels::CholeskyFactor& factor, const kernels::SparseMatrix& matrix);

/// Overwrites three right-hand sides with their solutions.
void solve_in_place(const kernels::CholeskyFactor& factor, std::span<Vec3> values);

}  // namespace pliant
