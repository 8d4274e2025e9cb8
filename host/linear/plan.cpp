// Checks a user's matrix, and prepares its solver.

#include "linear/plan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "linear/cholesky.hpp"
#include "linear/sparse_builder.hpp"
#include "linear/stack_tables.hpp"

namespace pliant {
namespace linear {
namespace {

using kernels::SparseMatrix;

/// As `kernels::kFloatAsymmetry`, for doubles.
constexpr double kDoubleAsymmetry = 1e-13;

SparseMatrix pattern_of(const SparseRows& matrix) {
  const auto& [offsets, columns, values] = matrix;
  if (offsets.size() < 2 || offsets.size() - 1 > kMaxVertices) {
    fail("a matrix has 1 to {} rows, and one more offset; got {}", kMaxVertices,
         counted(offsets.size(), "offset"));
  }
  if (offsets[0] != 0 || offsets.back() != columns.size() || !std::ranges::is_sorted(offsets)) {
    fail("the matrix's offsets have to rise from 0 to the number of its entries, {}", columns.size());
  }
  const auto size = static_cast<Index>(offsets.size() - 1);
  SparseMatrix pattern{size, {offsets.begin(), offsets.end()}, {columns.begin(), columns.end()}, {}};
  for (Index row = 0; row < size; ++row) {
    for (const Index column : pattern.columns_of(row)) {
      if (column >= size) {
        fail("row {} of the matrix has column {}, but it has {}", row, column, counted(size, "row"));
      }
    }
  }
  return pattern;
}

void check_values(const SparseMatrix& pattern, std::span<const double> values) {
  if (values.size() != pattern.columns.size()) {
    fail("the matrix has {}, and got {}", counted(pattern.columns.size(), "entry", "entries"),
         counted(values.size(), "value"));
  }
  const auto k = static_cast<std::size_t>(
      std::ranges::find_if_not(values, [](double v) { return std::isfinite(v); }) - values.begin());
  if (k == values.size()) return;
  fail("row {} of the matrix is NaN or infinite in column {}",
       std::ranges::upper_bound(pattern.offsets, k) - pattern.offsets.begin() - 1, pattern.columns[k]);
}

/// For each entry, the one across the diagonal. Empty unless each has one, and the columns rise in each row.
std::vector<Index> mirrors_of(const SparseMatrix& matrix) {
  std::vector<Index> mirrors(matrix.columns.size());
  std::vector<Index> next(matrix.offsets);
  for (Index row = 0; row < matrix.row_count(); ++row) {
    for (Index k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      const Index column = matrix.columns[k];
      const Index other = mirrors[k] = next[column]++;
      if (other == matrix.offsets[column + 1] || matrix.columns[other] != row) return {};
      if (k > matrix.offsets[row] && column <= matrix.columns[k - 1]) return {};
    }
  }
  return mirrors;
}

/// With rising columns, each once, and a zero across the diagonal from any entry that has nothing there.
SparseMatrix tidied(const SparseMatrix& matrix) {
  const SparseMatrix flipped = transpose(matrix);
  SparseBuilder rows(matrix.column_count);
  for (Index row = 0; row < matrix.row_count(); ++row) {
    for (Index k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      rows.add(matrix.columns[k], matrix.values[k]);
    }
    for (const Index column : flipped.columns_of(row)) rows.add(column, 0);
    rows.end_row();
  }
  return std::move(rows).finish();
}

/// Turns the matrix into the mean of it and its transpose, times a power of 2 that it returns.
double make_symmetric(SparseMatrix& matrix, Notes& notes) {
  std::vector<Index> mirrors = mirrors_of(matrix);
  if (mirrors.empty()) mirrors = mirrors_of(matrix = tidied(matrix));
  const std::vector<double> diagonal = diagonal_of(matrix);
  for (Index row = 0; row < diagonal.size(); ++row) {
    if (diagonal[row] > 0) continue;
    fail("the matrix is not positive definite: row {} has {:g} on its diagonal{}", row, diagonal[row],
         std::ranges::max(diagonal) < 0 ? "; try its negative" : "");
  }
  double most = 0;
  for (Index row = 0; row < matrix.row_count(); ++row) {
    for (Index k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      double& own = matrix.values[k];
      double& other = matrix.values[mirrors[k]];
      if (own == other) continue;
      const Index column = matrix.columns[k];
      most = std::max(most, std::abs(own - other) / std::sqrt(diagonal[row]) / std::sqrt(diagonal[column]));
      if (most > kernels::kFloatAsymmetry) {
        fail(
            "the matrix is not symmetric: row {0} has {2:.9g} in column {1}, and row {1} has {3:.9g} in "
            "column {0}{4}",
            row, column, own, other, own == 0 || other == 0 ? "; give both of its triangles" : "");
      }
      own = other = own / 2 + other / 2;
    }
  }
  if (most > kDoubleAsymmetry) {
    notes.emplace_back(fmt::format(
        "the matrix is symmetric only to {:.0e}, so the mean of it and its transpose is solved", most));
  }
  const double scale = std::exp2(-std::round(std::log2(std::ranges::max(diagonal))));
  for (double& value : matrix.values) value *= scale;
  return scale;
}

[[noreturn]] void fail_pivot(Index row) {
  fail(
      "the matrix is not positive definite: its elimination leaves row {} with nothing above 0 on its "
      "diagonal. A "
      "Laplacian needs a mass matrix added, or a fixed vertex",
      row);
}

/// A singular matrix's last pivot is the rounding of all the others, of either sign.
double pivot_noise(const SparseMatrix& matrix) {
  return 4 * std::numeric_limits<double>::epsilon() * matrix.row_count();
}

}  // namespace

Plan::Plan(SparseMatrix its_pattern, std::span<const double> values, Solver asked,
           const std::vector<Index>& order)
    : pattern(std::move(its_pattern)) {
  check_values(pattern, values);
  SparseMatrix given{pattern.column_count, pattern.offsets, pattern.columns, {values.begin(), values.end()}};
  tables_.scale = make_symmetric(given, notes);
  tables_.order = order.empty() ? solving_order(graph_of(given), asked) : order;
  const SparseMatrix& matrix = tables_.matrix = permuted(std::exchange(given, {}), tables_.order);
  try {
    System system = make_system(matrix, {asked, {}, matrix.row_count(), pivot_noise(matrix), &exact_});
    tables_.linear = std::move(system.tables);
    solver = std::move(system.solver);
  } catch (const BadPivot& bad) {
    fail_pivot(tables_.order[bad.row]);
  } catch (const SolveError&) {
    // A coarse level has no rows of the user's to name.
    check_definite();
    throw;
  }
}

const kernels::SystemTables& Plan::rounded() const {
  std::call_once(has_floats_, [&] {
    if (solver.kind == Solver::kCg) return;
    kernels::Factor& factor = tables_.linear.factor;
    factor = {kernels::FactorShape(exact_), kernels::LargeVector<float>(exact_.values.size())};
    std::ranges::transform(exact_.values, factor.values.begin(),
                           [](double v) { return static_cast<float>(v); });
  });
  return tables_;
}

const kernels::StackTables& Plan::stack() const {
  std::call_once(has_stack_, [&] {
    const std::vector<Index> position = positions_in(tables_.order);
    std::vector<StackTerm> terms(pattern.columns.size());
    for (Index row = 0; row < pattern.row_count(); ++row) {
      for (Index k = pattern.offsets[row]; k < pattern.offsets[row + 1]; ++k) {
        const Index i = position[row];
        const Index j = position[pattern.columns[k]];
        terms[k] = i == j ? StackTerm{i, i, k, 0, 1}
                          : StackTerm{std::min(i, j), std::max(i, j), k, i < j ? 1.0F : -1.0F, 0.5};
      }
    }
    stack_ = stack_tables(exact_, terms, static_cast<Index>(terms.size()));
    stack_.order = tables_.order;
    stack_.least_pivot = pivot_noise(pattern);
  });
  return stack_;
}

void Plan::check_definite() const {
  constexpr double kMostOperations = 1e11;
  const std::vector<Index> order = elimination_order(tables_.matrix);
  const SparseMatrix matrix = permuted(tables_.matrix, order);
  Supernodes shape(matrix);
  if (shape.too_large() || shape.operations > kMostOperations) return;
  try {
    factorize(matrix, std::move(shape), pivot_noise(matrix));
  } catch (const BadPivot& bad) {
    fail_pivot(tables_.order[order[bad.row]]);
  }
}

Workload Plan::workload(double columns) const {
  constexpr double kUsualCgIterations = 20;
  const auto rows = static_cast<double>(tables_.order.size());
  double entries = 2 * static_cast<double>(solver.kind == Solver::kCg ? tables_.linear.factor.values.size()
                                                                      : exact_.values.size());
  for (const SparseMatrix& matrix : tables_.linear.matrices) {
    entries += static_cast<double>(matrix.values.size());
  }
  const double solves = solver.kind == Solver::kCg ? kUsualCgIterations : 1;
  // Three columns count as a frame.
  return {.frames = columns / 3,
          .operations = 6 * solves * entries,
          .bytes = (144 + 72 * solves) * rows,
          .bus_bytes = 48 * rows,
          .launches = solves,
          .threads = std::ceil(columns / 48),
          .device_bytes = 8 * entries + 300 * rows};
}

void check_view(std::string_view name, ConstColumnView view, std::size_t rows, std::size_t columns) {
  if (view.rows != rows || view.columns != columns) {
    fail("{} is {} × {}; it must be {} × {}", name, view.rows, view.columns, rows, columns);
  }
  if (view.data == nullptr && rows * columns > 0) fail("{} has no memory", name);
}

}  // namespace linear

LinearSystem::LinearSystem(const SparseRows& matrix, Solver solver)
    : plan_(std::make_shared<linear::Plan>(linear::pattern_of(matrix), matrix.values, solver,
                                           std::vector<Index>())) {}

LinearSystem LinearSystem::refactored(std::span<const double> values) const {
  return LinearSystem(std::make_shared<linear::Plan>(plan_->pattern, values, solver(), plan_->order()));
}

std::size_t LinearSystem::size() const { return plan_->order().size(); }
std::size_t LinearSystem::entries() const { return plan_->pattern.columns.size(); }
Solver LinearSystem::solver() const { return plan_->solver.kind; }
const Notes& LinearSystem::notes() const { return plan_->notes; }
Workload LinearSystem::workload(std::size_t columns) const {
  return plan_->workload(static_cast<double>(columns));
}

}  // namespace pliant
