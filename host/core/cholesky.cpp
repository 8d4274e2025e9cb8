#include "core/cholesky.hpp"

#include <metis.h>

#include <algorithm>

#include <mutex>
#include <numeric>

#include "core/fail.hpp"
#include "core/sparse_builder.hpp"
#include "interrupt.hpp"

namespace pliant {
namespace {

using kernels::SparseMatrix;

std::vector<Index> inverse_of(std::span<const Index> order) {
  std::vector<Index> position(order.size());
  for (Index i = 0; i < order.size(); ++i) position[order[i]] = i;
  return position;
}

std::vector<Index> nested_dissection(const SparseMatrix& matrix) {
  std::vector<idx_t> offsets{0};
  std::vector<idx_t> neighbours;
  neighbours.reserve(matrix.columns.size());
  for (Index row = 0; row < matrix.row_count(); ++row) {
    for (const Index column : matrix.columns_of(row)) {
      if (column != row) neighbours.push_back(static_cast<idx_t>(column));
    }
    offsets.push_back(static_cast<idx_t>(neighbours.size()));
  }
  std::vector<idx_t> order(matrix.row_count());
  std::iota(order.begin(), order.end(), 0);
  if (!neighbours.empty()) {
    std::vector<idx_t> position(order.size());
    auto size = static_cast<idx_t>(order.size());
    // METIS seeds and draws on the global rand(), so calls repeat only one at a time.
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    if (METIS_NodeND(&size, offsets.data(), neighbours.data(), nullptr, nullptr, order.data(),
                     position.data()) != METIS_OK) {
      fail<SolveError>("METIS could not order {} unknowns; try --solver cg", size);
    }
  }
  return {order.begin(), order.end()};
}

}  // namespace

std::vector<Index> elimination_tree(const SparseMatrix& matrix, std::span<const Index> order) {
  const std::vector<Index> position = inverse_of(order);
  std::vector<Index> parent(order.size(), kNoIndex);
  std::vector<Index> ancestor(order.size(), kNoIndex);
  for (Index i = 0; i < order.size(); ++i) {
    for (const Index column : matrix.columns_of(order[i])) {
      for (Index j = position[column]; j < i;) {
        const Index next = std::exchange(ancestor[j], i);
        if (next == kNoIndex) parent[j] = i;
        j = next;
      }
    }
  }
  return parent;
}

std::vector<Index> elimination_order(const SparseMatrix& matrix) {
  const std::vector<Index> order = nested_dissection(matrix);
  const std::vector<Index> parent = elimination_tree(matrix, order);
  const auto size = static_cast<Index>(order.size());

  std::vector<Index> subtree(size, 1);
  for (Index j = 0; j < size; ++j) {
    if (parent[j] != kNoIndex) subtree[parent[j]] += subtree[j];
  }
  // From the roots down, each subtree takes the last free places below its parent.
  std::vector<Index> free_end(size);
  std::vector<Index> postorder(size);
  Index roots_end = size;
  for (Index j = size; j-- > 0;) {
    Index& end = parent[j] == kNoIndex ? roots_end : free_end[parent[j]];
    free_end[j] = end - 1;
    postorder[end - 1] = order[j];
    end -= subtree[j];
  }
  return postorder;
}

SparseMatrix permuted(const SparseMatrix& matrix, std::span<const Index> order) {
  const std::vector<Index> position = inverse_of(order);
  SparseBuilder builder(matrix.column_count);
  for (const Index row : order) {
    for (Index k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      builder.add(position[matrix.columns[k]], matrix.values[k]);
    }
    builder.end_row();
  }
  return std::move(builder).finish();
}

void extend(kernels::CholeskyFactor& factor, const SparseMatrix& matrix) {
  const SparseMatrix& upper = factor.upper;
  const Index size = matrix.row_count();
  std::vector<std::vector<std::pair<Index, double>>> added(size);
  // A new column is one forward substitution, through the rows that it reaches.
  std::vector<double> x(size);
  std::vector<char> reached(size);
  const auto add = [&](Index row, double value) {
    x[row] += value;
    reached[row] = 1;
  };
  for (Index column = upper.row_count(); column < size; ++column) {
    check_interrupt();
    for (Index k = matrix.offsets[column]; k < matrix.offsets[column + 1] && matrix.columns[k] <= column;
         ++k) {
      add(matrix.columns[k], matrix.values[k]);
    }
    for (Index j = 0; j < column; ++j) {
      if (std::exchange(reached[j], 0) == 0) continue;
      const double value = std::exchange(x[j], 0);
      added[j].emplace_back(column, value / factor.diagonal[j]);
      for (const auto& [row, entry] : added[j]) add(row, -entry * value);
      if (j >= upper.row_count()) continue;
      for (Index k = upper.offsets[j]; k < upper.offsets[j + 1]; ++k) {
        add(upper.columns[k], -upper.values[k] * value);
      }
    }
    if (!(x[column] > 0)) fail<SolveError>("the system of {} unknowns is singular", size);
    factor.diagonal.push_back(std::exchange(x[column], 0));
    reached[column] = 0;
  }
  SparseBuilder rows(size);
  for (Index j = 0; j < size; ++j) {
    for (Index k = 0; j < upper.row_count() && k < upper.columns_of(j).size(); ++k) {
      rows.add(upper.columns_of(j)[k], upper.values[upper.offsets[j] + k]);
    }
    for (const auto& [column, entry] : added[j]) rows.add(column, entry);
    rows.end_row();
  }
  factor.upper = std::move(rows).finish();
}

void solve_in_place(const kernels::CholeskyFactor& factor, std::span<Vec3> values) {
  const SparseMatrix& upper = factor.upper;
  for (Index j = 0; j < upper.row_count(); ++j) {
    const Vec3 pivot = values[j];
    for (Index k = upper.offsets[j]; k < upper.offsets[j + 1]; ++k) {
      values[upper.columns[k]] -= upper.values[k] * pivot;
    }
  }
  for (Index j = upper.row_count(); j-- > 0;) {
    Vec3 sum = values[j] / factor.diagonal[j];
    for (Index k = upper.offsets[j]; k < upper.offsets[j + 1]; ++k) {
      sum -= upper.values[k] * values[upper.columns[k]];
    }
    values[j] = sum;
  }
}

}  // namespace pliant
