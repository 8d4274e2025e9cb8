#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <utility>
#include <vector>

#include "core/fail.hpp"
#include "sparse.hpp"

namespace pliant {

/// Builds a sparse matrix row by row, summing the entries that fall on one column.
class SparseBuilder {
 public:
  explicit SparseBuilder(std::size_t column_count) : sums_(column_count), used_(column_count) {
    matrix_.column_count = static_cast<Index>(column_count);
  }

  void add(Index column, double value) {
    if (used_[column] == 0) row_.push_back(column);
    used_[column] = 1;
    sums_[column] += value;
  }

  void end_row() {
    std::sort(row_.begin(), row_.end());
    for (const Index column : row_) {
      matrix_.columns.push_back(column);
      matrix_.values.push_back(std::exchange(sums_[column], 0.0));
      used_[column] = 0;
    }
    row_.clear();
    if (matrix_.columns.size() > std::numeric_limits<int>::max()) {
      fail("the mesh is too large: its matrix is past the limit of 2^31 entries");
    }
    matrix_.offsets.push_back(static_cast<Index>(matrix_.columns.size()));
  }

  kernels::SparseMatrix finish() && {
    matrix_.columns.shrink_to_fit();
    matrix_.values.shrink_to_fit();
    return std::move(matrix_);
  }

 private:
  kernels::SparseMatrix matrix_;
  std::vector<double> sums_;
  std::vector<char> used_;
  std::vector<Index> row_;
};

/// The product a · b.
inline kernels::SparseMatrix multiply(const kernels::SparseMatrix& a, const kernels::SparseMatrix& b) {
  SparseBuilder builder(b.column_count);
  for (Index row = 0; row < a.row_count(); ++row) {
    for (Index i = a.offsets[row]; i < a.offsets[row + 1]; ++i) {
      const Index middle = a.columns[i];
      for (Index k = b.offsets[middle]; k < b.offsets[middle + 1]; ++k) {
        builder.add(b.columns[k], a.values[i] * b.values[k]);
      }
    }
    builder.end_row();
  }
  return std::move(builder).finish();
}

}  // namespace pliant
