#pragma once

#include <span>

#include "factor.hpp"
#include "linear/ordering.hpp"
#include "linear/supernodes.hpp"
#include "pliant/error.hpp"

namespace pliant {

/// The elimination left this row with too little on its diagonal.
struct BadPivot : SolveError {
  BadPivot(Index its_row, Index size);
  Index row;
};

/// Factors a symmetric positive definite matrix in the order given, with the same bits on any threads. A
/// pivot has to be above `least_share` of its entry in the matrix, of which only the upper triangle is read.
/// `Value` is float or double.
template <class Value = float>
kernels::FactorOf<Value> factorize(const kernels::SparseMatrix& matrix, Supernodes shape,
                                   double least_share = 0);

template <class Value = float>
kernels::FactorOf<Value> factorize(const kernels::SparseMatrix& matrix) {
  return factorize<Value>(matrix, Supernodes(matrix));
}

/// Makes the factor of a matrix's first rows and columns into that of all of it. The entries that it has
/// stay, unless the new rows are so loosely held that floats would not do.
void extend(kernels::Factor& factor, const kernels::SparseMatrix& matrix);

/// Overwrites three right-hand sides with their solutions, in doubles throughout.
void solve_in_place(const kernels::SparseMatrix& matrix, std::span<Vec3> values);

}  // namespace pliant
