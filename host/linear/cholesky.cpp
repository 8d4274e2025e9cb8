#include "linear/cholesky.hpp"

#include <algorithm>
#include <array>

#include "interrupt.hpp"
#include "linear/sparse_builder.hpp"

namespace pliant {
namespace {

using kernels::Factor;
using kernels::FactorPanel;
using kernels::SparseMatrix;

/// A new row's entries of L in one panel.
struct Border {
  Index row = 0;
  std::array<double, FactorPanel::kMaxWidth> values{};
};
/// For each panel, with rising rows.
using Borders = std::vector<std::vector<Border>>;

/// Each new row is one forward substitution, through the panels that it reaches.
Borders borders_of(const Factor& factor, const SparseMatrix& matrix) {
  const Index old = factor.size();
  Borders borders(factor.panels.size());
  std::vector<double> x(old);
  std::vector<char> reached(old);
  for (Index row = old; row < matrix.row_count(); ++row) {
    check_interrupt();
    for (Index k = matrix.offsets[row]; k < matrix.offsets[row + 1] && matrix.columns[k] < old; ++k) {
      x[matrix.columns[k]] = matrix.values[k];
      reached[matrix.columns[k]] = 1;
    }
    for (std::size_t p = 0; p < borders.size(); ++p) {
      const FactorPanel& panel = factor.panels[p];
      if (std::count(&reached[panel.first], &reached[panel.first] + panel.width, 1) == 0) continue;
      Border& border = borders[p].emplace_back(Border{row});
      for (Index j = 0; j < panel.width; ++j) {
        const double value = std::exchange(x[panel.first + j], 0);
        reached[panel.first + j] = 0;
        border.values[j] = value * factor.inverse_pivot(panel, j);
        factor.for_each_below(panel, j, [&](Index later, double entry) {
          x[later] -= entry * value;
          reached[later] = 1;
        });
      }
    }
  }
  return borders;
}

/// What the elimination of the old rows leaves of the new ones.
SparseMatrix complement_of(const Factor& factor, const SparseMatrix& matrix, const Borders& borders) {
  const Index old = factor.size();
  SparseBuilder rows(matrix.row_count() - old);
  std::vector<std::size_t> done(borders.size());
  for (Index row = old; row < matrix.row_count(); ++row) {
    for (Index k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      if (matrix.columns[k] >= old) rows.add(matrix.columns[k] - old, matrix.values[k]);
    }
    for (std::size_t p = 0; p < borders.size(); ++p) {
      if (done[p] == borders[p].size() || borders[p][done[p]].row != row) continue;
      std::array own = borders[p][done[p]].values;
      for (Index j = 0; j < factor.panels[p].width; ++j) own[j] /= factor.inverse_pivot(factor.panels[p], j);
      for (const Border& other : std::span(borders[p]).subspan(done[p]++)) {
        rows.add(other.row - old, -std::inner_product(own.begin(), own.end(), other.values.begin(), 0.0));
      }
    }
    rows.end_row();
  }
  return std::move(rows).finish();
}

/// With its rows moved by `shift`.
void append(const Factor& from, const FactorPanel& panel, Index shift, std::span<const Border> borders,
            Factor& to) {
  to.panels.push_back({panel.first + shift, panel.width, panel.row_count + static_cast<Index>(borders.size()),
                       static_cast<Index>(to.rows.size()), to.values.size()});
  for (const Index row : from.rows_of(panel)) to.rows.push_back(row + shift);
  const float* const values = &from.values[panel.first_value];
  to.values.insert(to.values.end(), values, values + panel.value_count());
  for (const Border& border : borders) {
    to.rows.push_back(border.row);
    for (Index j = 0; j < panel.width; ++j) to.values.push_back(static_cast<float>(border.values[j]));
  }
}

/// False if a new pivot is mostly the rounding of the old entries.
bool is_firm(const Factor& last, const SparseMatrix& matrix, Index old) {
  constexpr double kLeastShare = 1e-3;
  const std::vector<double> diagonal = diagonal_of(matrix);
  return std::ranges::all_of(last.panels, [&](const FactorPanel& panel) {
    for (Index j = 0; j < panel.width; ++j) {
      if (kLeastShare * diagonal[old + panel.first + j] * last.inverse_pivot(panel, j) > 1) return false;
    }
    return true;
  });
}

}  // namespace

void extend(Factor& factor, const SparseMatrix& matrix) {
  const Borders borders = borders_of(factor, matrix);
  Factor last;
  try {
    last = factorize(complement_of(factor, matrix, borders));
  } catch (const BadPivot&) {
    last = {};
  }
  if (factor.size() + last.size() < matrix.row_count() || !is_firm(last, matrix, factor.size())) {
    factor = factorize(matrix);
    return;
  }
  Factor whole;
  std::size_t values = factor.values.size() + last.values.size();
  for (std::size_t p = 0; p < borders.size(); ++p) values += borders[p].size() * factor.panels[p].width;
  whole.values.reserve(values);
  for (std::size_t p = 0; p < borders.size(); ++p) append(factor, factor.panels[p], 0, borders[p], whole);
  for (const FactorPanel& panel : last.panels) append(last, panel, factor.size(), {}, whole);
  factor = std::move(whole);
}

void solve_in_place(const SparseMatrix& matrix, std::span<Vec3> values) {
  const kernels::FactorOf<double> factor = factorize<double>(matrix);
  for (const FactorPanel& panel : factor.panels) {
    for (Index j = 0; j < panel.width; ++j) {
      const Vec3 pivot = values[panel.first + j];
      factor.for_each_below(panel, j, [&](Index row, double entry) { values[row] -= entry * pivot; });
    }
  }
  for (auto panel = factor.panels.rbegin(); panel != factor.panels.rend(); ++panel) {
    for (Index j = panel->width; j-- > 0;) {
      Vec3 sum = factor.inverse_pivot(*panel, j) * values[panel->first + j];
      factor.for_each_below(*panel, j, [&](Index row, double entry) { sum -= entry * values[row]; });
      values[panel->first + j] = sum;
    }
  }
}

}  // namespace pliant
