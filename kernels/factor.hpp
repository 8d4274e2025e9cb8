#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "large_vector.hpp"
#include "sparse.hpp"

namespace pliant::kernels {

/// Adjacent pivots of a factor that touch the same later rows. A solve keeps them in registers, and so loads
/// each of those rows once for them all.
struct FactorPanel {
  static constexpr Index kMaxWidth = 8;

  Index first = 0;
  Index width = 0;
  Index row_count = 0;
  Index first_row = 0;
  std::size_t first_value = 0;

  /// Its values are 1/D of each pivot, the strict triangle among the pivots, and then `width` for each row.
  /// This is where the one lies that couples pivots i > j; those of the rows start at i = `width`, j = 0.
  static constexpr Index place(Index width, Index i, Index j) { return width + i * (i - 1) / 2 + j; }
  [[nodiscard]] std::size_t value_count() const {
    return place(width, width, 0) + std::size_t{row_count} * width;
  }
};

/// Where the entries of A = L·D·Lᵀ are, with a unit diagonal in L. Some are zeros that fill a panel.
struct FactorShape {
  std::vector<FactorPanel> panels;
  /// Each panel's rise, and those of several may overlap.
  std::vector<Index> rows;

  [[nodiscard]] Index size() const { return panels.empty() ? 0 : panels.back().first + panels.back().width; }
  [[nodiscard]] std::size_t value_count() const {
    return panels.empty() ? 0 : panels.back().first_value + panels.back().value_count();
  }
  [[nodiscard]] std::span<const Index> rows_of(const FactorPanel& panel) const {
    return std::span(rows).subspan(panel.first_row, panel.row_count);
  }
  /// For each row, the panel that has it as a pivot.
  [[nodiscard]] std::vector<Index> panels_by_row() const {
    std::vector<Index> found;
    found.reserve(size());
    for (Index p = 0; p < panels.size(); ++p) found.insert(found.end(), panels[p].width, p);
    return found;
  }
};

template <class Value>
struct FactorOf : FactorShape {
  LargeVector<Value> values;

  [[nodiscard]] double inverse_pivot(const FactorPanel& panel, Index j) const {
    return values[panel.first_value + j];
  }

  /// Calls `visit(row, value)` for L's entries below a panel's pivot j, from the top.
  template <class Visit>
  void for_each_below(const FactorPanel& panel, Index j, Visit visit) const {
    const Value* const own = values.data() + panel.first_value;
    for (Index i = j + 1; i < panel.width; ++i) {
      visit(panel.first + i, double{own[FactorPanel::place(panel.width, i, j)]});
    }
    std::size_t at = FactorPanel::place(panel.width, panel.width, j);
    for (const Index row : rows_of(panel)) visit(row, double{own[std::exchange(at, at + panel.width)]});
  }
};

/// Found in doubles, and kept in floats.
using Factor = FactorOf<float>;

inline CholeskyFactor by_rows(const Factor& factor) {
  CholeskyFactor result;
  SparseMatrix& upper = result.upper;
  upper.column_count = factor.size();
  upper.columns.reserve(factor.values.size());
  upper.values.reserve(factor.values.size());
  for (const FactorPanel& panel : factor.panels) {
    for (Index j = 0; j < panel.width; ++j) {
      result.diagonal.push_back(1 / factor.inverse_pivot(panel, j));
      factor.for_each_below(panel, j, [&](Index row, double value) {
        upper.columns.push_back(row);
        upper.values.push_back(value);
      });
      upper.offsets.push_back(static_cast<Index>(upper.columns.size()));
    }
  }
  return result;
}

}  // namespace pliant::kernels
