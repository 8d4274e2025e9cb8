// A plain multifrontal Cholesky. The order of every sum here is part of what it promises.

#include "core/released_solve.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/cholesky.hpp"

namespace pliant {
namespace {

/// Of L in L·D·Lᵀ.
struct FactorColumn {
  /// Those below the diagonal, rising.
  std::vector<Index> rows;
  Eigen::VectorXd entries;
  double pivot = 0;
  /// What earlier columns leave for the front that has this one, each over that column's rows.
  std::vector<std::pair<Index, Eigen::MatrixXd>> updates;
};

std::vector<FactorColumn> pattern_of(const kernels::SparseMatrix& matrix) {
  std::vector<std::set<Index>> sets(matrix.row_count());
  std::vector<FactorColumn> columns(sets.size());
  for (Index j = 0; j < sets.size(); ++j) {
    sets[j].insert(matrix.columns_of(j).begin(), matrix.columns_of(j).end());
    const std::vector<Index>& rows = columns[j].rows = {sets[j].upper_bound(j), sets[j].end()};
    sets[j].clear();
    if (!rows.empty()) sets[rows[0]].insert(rows.begin(), rows.end());
  }
  return columns;
}

Eigen::MatrixXd front_of(const kernels::SparseMatrix& matrix, std::span<FactorColumn> columns, Index first,
                         Index end) {
  const std::vector<Index>& later = columns[first].rows;
  const auto place = [&](Index row) { return std::ranges::upper_bound(later, row) - later.begin(); };
  Eigen::MatrixXd front = Eigen::MatrixXd::Zero(std::ssize(later) + 1, std::ssize(later) + 1);
  for (Index j = first; j < end; ++j) {
    for (Index k = matrix.offsets[j]; k < matrix.offsets[j + 1]; ++k) {
      if (matrix.columns[k] >= j) front(place(matrix.columns[k]), j - first) += matrix.values[k];
    }
    for (const auto& [child, update] : std::exchange(columns[j].updates, {})) {
      std::vector<Eigen::Index> places(columns[child].rows.size());
      std::ranges::transform(columns[child].rows, places.begin(), place);
      front(places, places) += update;
    }
  }
  return front;
}

void eliminate_columns(Eigen::MatrixXd& front, Eigen::Index count) {
  const Eigen::Index size = front.rows();
  Eigen::Index first = 0;
  for (Eigen::Index width = 0; (width = std::min<Eigen::Index>(48, count - first)) >= 4; first += width) {
    const Eigen::Index rest = size - first - width;
    Eigen::Ref<Eigen::MatrixXd> pivots = front.block(first, first, width, width);
    auto below = front.block(first + width, first, rest, width);
    if (Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(pivots).info() != Eigen::Success) pivots.setZero();
    if (rest == 0) continue;
    pivots.transpose().triangularView<Eigen::Upper>().solveInPlace<Eigen::OnTheRight>(below);
    front.bottomRightCorner(rest, rest).selfadjointView<Eigen::Lower>().rankUpdate(below, -1);
  }
  for (; first < count; ++first) {
    front.col(first).tail(size - first) /= std::sqrt(front(first, first));
    for (Eigen::Index j = first + 1; j < size; ++j) {
      front.col(j).tail(size - j) -= front(j, first) * front.col(first).tail(size - j);
    }
  }
}

std::vector<FactorColumn> columns_of(const kernels::SparseMatrix& matrix) {
  std::vector<FactorColumn> columns = pattern_of(matrix);
  const auto continues = [&](Index j) {
    const std::vector<Index>& before = columns[j - 1].rows;
    return before.size() == columns[j].rows.size() + 1 && before[0] == j;
  };
  for (Index first = 0, end = 0; first < columns.size(); first = end) {
    for (end = first + 1; end < columns.size() && continues(end);) ++end;
    Eigen::MatrixXd front = front_of(matrix, columns, first, end);
    eliminate_columns(front, end - first);
    for (Index j = 0; j < end - first; ++j) {
      if (!(front(j, j) > 0)) throw BadPivot(first + j, matrix.row_count());
      columns[first + j].pivot = front(j, j) * front(j, j);
      columns[first + j].entries = (1 / front(j, j)) * front.col(j).tail(front.rows() - j - 1);
    }
    if (const std::vector<Index>& rest = columns[end - 1].rows; !rest.empty()) {
      columns[rest[0]].updates.emplace_back(end - 1, front.bottomRightCorner(rest.size(), rest.size()));
    }
  }
  return columns;
}

}  // namespace

void solve_as_released(const kernels::SparseMatrix& matrix, std::span<Vec3> values) {
  const std::vector<FactorColumn> columns = columns_of(matrix);
  for (std::size_t j = 0; j < columns.size(); ++j) {
    for (Index k = 0; k < columns[j].rows.size(); ++k) {
      values[columns[j].rows[k]] -= columns[j].entries[k] * values[j];
    }
  }
  for (std::size_t j = columns.size(); j-- > 0;) {
    values[j] = values[j] / columns[j].pivot;
    for (Index k = 0; k < columns[j].rows.size(); ++k) {
      values[j] -= columns[j].entries[k] * values[columns[j].rows[k]];
    }
  }
}

}  // namespace pliant
