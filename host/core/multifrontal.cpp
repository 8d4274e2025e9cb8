// Multifrontal Cholesky (Duff and Reid 1983). Columns with one pattern are eliminated together in a dense
// front, which passes what it does to the rest on to its parent's. Most of the arithmetic is then in matrix
// products.

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>

#include "core/cholesky.hpp"
#include "core/fail.hpp"
#include "interrupt.hpp"

namespace pliant {
namespace {

using kernels::CholeskyFactor;
using kernels::SparseMatrix;
using Front = Eigen::Map<Eigen::MatrixXd>;

/// Columns that are eliminated at a time. Eigen would cut a deeper product to fit the cache, and so round
/// differently from one processor to the next.
constexpr Eigen::Index kPanel = 48;
/// Fewer are not worth packing for a product.
constexpr Eigen::Index kNarrowestPanel = 4;

/// The factor's offsets. Refuses one that 32 bits cannot hold, before its memory is taken.
std::vector<Index> count_entries(const SparseMatrix& matrix, std::span<const Index> parent) {
  std::vector<Index> offsets(parent.size() + 1);
  std::vector<Index> visited(parent.size(), kNoIndex);
  std::int64_t entries = 0;
  for (Index row = 0; row < parent.size(); ++row) {
    for (Index j : matrix.columns_of(row)) {
      for (; j < row && std::exchange(visited[j], row) != row; j = parent[j], ++entries) ++offsets[j + 1];
    }
    if (entries > std::numeric_limits<int>::max() / 2) {
      fail("the Cholesky factor of {} unknowns is past the limit of 2^30 entries; use --solver cg",
           parent.size());
    }
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

/// Turns the first `count` columns of a front's lower triangle into those of C, with A = C·Cᵀ, and the rest
/// into their Schur complement. False if a pivot is not positive; without `panels`, that is the first such
/// entry on the diagonal.
bool eliminate(Front& front, Eigen::Index count, bool panels) {
  const Eigen::Index size = front.rows();
  Eigen::Index first = 0;
  for (Eigen::Index width = 0; panels && (width = std::min(kPanel, count - first)) >= kNarrowestPanel;
       first += width) {
    check_interrupt();
    const Eigen::Index rest = size - first - width;
    Eigen::Ref<Eigen::MatrixXd> pivots = front.block(first, first, width, width);
    auto below = front.block(first + width, first, rest, width);
    if (Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(pivots).info() != Eigen::Success) return false;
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
  return (front.diagonal().head(count).array() > 0).all();
}

class Factorizer {
 public:
  explicit Factorizer(const SparseMatrix& matrix) : matrix_(matrix), size_(matrix.row_count()) {
    std::vector<Index> natural(size_);
    std::iota(natural.begin(), natural.end(), Index{0});
    parent_ = elimination_tree(matrix, natural);
    upper_.column_count = size_;
    upper_.offsets = count_entries(matrix, parent_);
    upper_.columns.resize(upper_.offsets.back());
    upper_.values.resize(upper_.offsets.back());
    factor_.diagonal.resize(size_);
  }

  /// Returns the row at which it failed, or `kNoIndex`. With `panels`, it is quick and that row is only near.
  Index run(bool panels) {
    const auto length = [&](Index column) { return upper_.columns_of(column).size(); };
    for (Index first = 0, end = 0; first < size_; first = end) {
      for (end = first + 1; end < size_ && parent_[end - 1] == end && length(end - 1) == length(end) + 1;) {
        ++end;
      }
      find_rows(first, end);
      Front front = assemble(first, end);
      if (!eliminate(front, end - first, panels)) {
        Index j = 0;
        while (first + j + 1 < end && front(j, j) > 0) ++j;
        return first + j;
      }
      store(front, first, end);
    }
    return kNoIndex;
  }

  CholeskyFactor factor() && { return std::move(factor_); }

 private:
  /// A front's Schur complement: the lower triangle by columns, over the rows below its last column.
  struct Update {
    Index column;
    std::vector<double> values;
  };

  void find_rows(Index first, Index end) {
    rows_.clear();
    const auto add = [&](std::span<const Index> rows) {
      for (const Index row : rows) {
        if (row >= first && std::exchange(seen_[row], first) != first) rows_.push_back(row);
      }
    };
    for (Index column = first; column < end; ++column) {
      add({&column, 1});
      add(matrix_.columns_of(column));
      for (const Update& update : updates_[column]) add(upper_.columns_of(update.column));
    }
    std::sort(rows_.begin(), rows_.end());
    for (Index i = 0; i < rows_.size(); ++i) place_[rows_[i]] = i;
  }

  Front assemble(Index first, Index end) {
    storage_.assign(rows_.size() * rows_.size(), 0);
    Front front(storage_.data(), std::ssize(rows_), std::ssize(rows_));
    std::vector<Index> places;
    for (Index column = first; column < end; ++column) {
      for (Index k = matrix_.offsets[column]; k < matrix_.offsets[column + 1]; ++k) {
        if (matrix_.columns[k] >= column) {
          front(place_[matrix_.columns[k]], column - first) += matrix_.values[k];
        }
      }
      for (const Update& update : std::exchange(updates_[column], {})) {
        places.clear();
        for (const Index row : upper_.columns_of(update.column)) places.push_back(place_[row]);
        const double* value = update.values.data();
        for (std::size_t j = 0; j < places.size(); ++j) {
          double* const into = &front(0, places[j]);
          for (std::size_t i = j; i < places.size(); ++i) into[places[i]] += *value++;
        }
      }
    }
    return front;
  }

  void store(const Front& front, Index first, Index end) {
    const std::size_t size = rows_.size();
    const std::size_t count = end - first;
    for (Index j = 0; j < count; ++j) {
      const double* const column = front.col(j).data();
      const double inverse = 1 / column[j];
      factor_.diagonal[first + j] = column[j] * column[j];
      std::copy(rows_.begin() + j + 1, rows_.end(), upper_.columns.begin() + upper_.offsets[first + j]);
      std::transform(column + j + 1, column + size, upper_.values.begin() + upper_.offsets[first + j],
                     [inverse](double value) { return inverse * value; });
    }
    if (count == size) return;
    std::vector<double>& values = updates_[rows_[count]].emplace_back(Update{end - 1, {}}).values;
    values.reserve((size - count) * (size - count + 1) / 2);
    for (std::size_t j = count; j < size; ++j) {
      values.insert(values.end(), front.data() + j * size + j, front.data() + (j + 1) * size);
    }
  }

  const SparseMatrix& matrix_;
  Index size_;
  CholeskyFactor factor_;
  SparseMatrix& upper_ = factor_.upper;
  std::vector<Index> parent_;
  /// For each column, those that wait for it.
  std::vector<std::vector<Update>> updates_ = std::vector<std::vector<Update>>(size_);
  /// The current front's rows; and for each row, its place there and the last front that had it.
  std::vector<Index> rows_;
  std::vector<Index> place_ = std::vector<Index>(size_);
  std::vector<Index> seen_ = std::vector<Index>(size_, kNoIndex);
  std::vector<double> storage_;
};

}  // namespace

CholeskyFactor factorize(const SparseMatrix& matrix) {
  check_interrupt();
  Factorizer factorizer(matrix);
  if (factorizer.run(true) != kNoIndex) {
    fail<SolveError>(
        "the system of {} unknowns is singular; look for weights that differ by many powers of ten",
        matrix.row_count());
  }
  return std::move(factorizer).factor();
}

Index bad_pivot(const SparseMatrix& matrix) {
  // A pivot that is 0 but for rounding may fail one way and not the other.
  const Index row = Factorizer(matrix).run(false);
  return row != kNoIndex ? row : Factorizer(matrix).run(true);
}

}  // namespace pliant
