#pragma once

#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

#include "pliant/geometry.hpp"

namespace pliant::kernels {

/// Compressed sparse rows, with fewer than 2³¹ entries. A matrix that is factored has rising columns in each
/// row.
struct SparseMatrix {
  Index column_count = 0;
  std::vector<Index> offsets{0};
  std::vector<Index> columns;
  std::vector<double> values;

  [[nodiscard]] Index row_count() const { return static_cast<Index>(offsets.size() - 1); }
  [[nodiscard]] std::span<const Index> columns_of(Index row) const {
    return std::span(columns).subspan(offsets[row], offsets[row + 1] - offsets[row]);
  }
};

inline SparseMatrix transpose(const SparseMatrix& matrix) {
  SparseMatrix result;
  result.column_count = matrix.row_count();
  result.offsets.assign(std::size_t{matrix.column_count} + 1, 0);
  result.columns.resize(matrix.columns.size());
  result.values.resize(matrix.values.size());
  for (const Index column : matrix.columns) ++result.offsets[column + 1];
  std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
  std::vector<Index> next(result.offsets);
  for (Index row = 0; row < matrix.row_count(); ++row) {
    for (Index k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      const Index place = next[matrix.columns[k]]++;
      result.columns[place] = row;
      result.values[place] = matrix.values[k];
    }
  }
  return result;
}

/// A = Uᵀ·D·U. `upper` leaves out U's unit diagonal.
struct CholeskyFactor {
  SparseMatrix upper;
  std::vector<double> diagonal;
};

}  // namespace pliant::kernels
