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

  [[nodiscard]] std::size_t open_entries() const { return row_.size(); }
  [[nodiscard]] Index row_count() const { return matrix_.row_count(); }

  void end_row() { end_rows(1); }

  /// Deals the open row's entries out in order, among this many rows.
  void end_rows(std::size_t count) {
    const std::size_t start = matrix_.columns.size();
    if (start + row_.size() > std::numeric_limits<int>::max()) {
      fail("the mesh is too large: its matrix is past the limit of 2^31 entries");
    }
    if (row_.size() < used_.size() / 16) {
      std::sort(row_.begin(), row_.end());
    } else {
      row_.clear();
      for (Index column = 0; column < used_.size(); ++column) {
        if (used_[column] != 0) row_.push_back(column);
      }
    }
    matrix_.columns.insert(matrix_.columns.end(), row_.begin(), row_.end());
    matrix_.values.resize(matrix_.columns.size());
    for (std::size_t k = 0; k < row_.size(); ++k) {
      matrix_.values[start + k] = std::exchange(sums_[row_[k]], 0.0);
      used_[row_[k]] = 0;
    }
    for (std::size_t r = 1; r <= count; ++r) {
      matrix_.offsets.push_back(static_cast<Index>(start + row_.size() * r / count));
    }
    row_.clear();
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

inline std::vector<double> diagonal_of(const kernels::SparseMatrix& matrix) {
  std::vector<double> diagonal(matrix.row_count());
  for (Index row = 0; row < matrix.row_count(); ++row) {
    for (Index k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      if (matrix.columns[k] == row) diagonal[row] = matrix.values[k];
    }
  }
  return diagonal;
}

/// The symmetric matrix that has this one's upper triangle.
inline kernels::SparseMatrix mirrored(const kernels::SparseMatrix& matrix) {
  const kernels::SparseMatrix flipped = transpose(matrix);
  SparseBuilder rows(matrix.column_count);
  for (Index row = 0; row < matrix.row_count(); ++row) {
    for (Index k = flipped.offsets[row]; k < flipped.offsets[row + 1]; ++k) {
      if (flipped.columns[k] < row) rows.add(flipped.columns[k], flipped.values[k]);
    }
    for (Index k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      if (matrix.columns[k] >= row) rows.add(matrix.columns[k], matrix.values[k]);
    }
    rows.end_row();
  }
  return std::move(rows).finish();
}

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
