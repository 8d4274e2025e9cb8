// Checks a user's matrix, and prepares its solver.

#include "linear/plan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "linear/cholesky.hpp"
#include "linear/sparse_builder.hpp"

namespace pliant {
namespace linear {
namespace {

using kernels::SparseMatrix;

/// As shares of the geometric mean of two rows' diagonal entries: the most that floats, and doubles, leave of
/// an asymmetry when a matrix is assembled in them.
constexpr double kFloatAsymmetry = 1e-6;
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

/// With rising columns, each once.
SparseMatrix summed(const SparseMatrix& pattern, std::span<const double> values) {
  if (values.size() != pattern.columns.size()) {
    fail("the matrix has {}, and got {}", counted(pattern.columns.size(), "entry", "entries"),
         counted(values.size(), "value"));
  }
  SparseBuilder rows(pattern.column_count);
  for (Index row = 0; row < pattern.row_count(); ++row) {
    for (Index k = pattern.offsets[row]; k < pattern.offsets[row + 1]; ++k) {
      if (!std::isfinite(values[k])) {
        fail("row {} of the matrix is NaN or infinite in column {}", row, pattern.columns[k]);
      }
      rows.add(pattern.columns[k], values[k]);
    }
    rows.end_row();
  }
  return std::move(rows).finish();
}

double entry(const SparseMatrix& matrix, Index row, Index column) {
  const std::span<const Index> columns = matrix.columns_of(row);
  const auto found = std::ranges::lower_bound(columns, column);
  return found != columns.end() && *found == column
             ? matrix.values[matrix.offsets[row] + (found - columns.begin())]
             : 0;
}

/// The mean of the matrix and its transpose, times the plan's scale.
SparseMatrix symmetric(const SparseMatrix& matrix, Plan& plan) {
  const std::vector<double> diagonal = diagonal_of(matrix);
  for (Index row = 0; row < diagonal.size(); ++row) {
    if (diagonal[row] > 0) continue;
    fail("the matrix is not positive definite: row {} has {:g} on its diagonal{}", row, diagonal[row],
         std::ranges::max(diagonal) < 0 ? "; try its negative" : "");
  }
  plan.tables.scale = std::exp2(-std::round(std::log2(std::ranges::max(diagonal))));
  const SparseMatrix flipped = transpose(matrix);
  SparseBuilder rows(matrix.column_count);
  double most = 0;
  for (Index row = 0; row < matrix.row_count(); ++row) {
    for (Index k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      const Index column = matrix.columns[k];
      const double other = entry(matrix, column, row);
      most = std::max(
          most, std::abs(matrix.values[k] - other) / std::sqrt(diagonal[row]) / std::sqrt(diagonal[column]));
      if (most > kFloatAsymmetry) {
        fail(
            "the matrix is not symmetric: row {0} has {2:.9g} in column {1}, and row {1} has {3:.9g} in "
            "column {0}{4}",
            row, column, matrix.values[k], other, other == 0 ? "; give both of its triangles" : "");
      }
    }
    for (const SparseMatrix* half : {&matrix, &flipped}) {
      for (Index k = half->offsets[row]; k < half->offsets[row + 1]; ++k) {
        rows.add(half->columns[k], plan.tables.scale / 2 * half->values[k]);
      }
    }
    rows.end_row();
  }
  if (most > kDoubleAsymmetry) {
    plan.notes.emplace_back(fmt::format(
        "the matrix is symmetric only to {:.0e}, so the mean of it and its transpose is solved", most));
  }
  return std::move(rows).finish();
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

/// `order` is empty if there is none yet.
std::shared_ptr<const Plan> make_plan(SparseMatrix pattern, std::span<const double> values, Solver asked,
                                      const std::vector<Index>& order) {
  auto plan = std::make_shared<Plan>(Plan{std::move(pattern), {}, {}, {}});
  kernels::SystemTables& tables = plan->tables;
  const SparseMatrix matrix = symmetric(summed(plan->pattern, values), *plan);
  tables.order = order.empty() ? solving_order(graph_of(matrix), asked) : order;
  tables.matrix = permuted(matrix, tables.order);
  try {
    System system = make_system(tables.matrix, {asked, {}, matrix.row_count(), pivot_noise(matrix)});
    tables.linear = std::move(system.tables);
    plan->solver = std::move(system.solver);
  } catch (const BadPivot& bad) {
    fail_pivot(tables.order[bad.row]);
  } catch (const SolveError&) {
    // A coarse level has no rows of the user's to name.
    check_definite(tables);
    throw;
  }
  return plan;
}

}  // namespace

void check_definite(const kernels::SystemTables& tables) {
  constexpr double kMostOperations = 1e11;
  const std::vector<Index> order = elimination_order(tables.matrix);
  const SparseMatrix matrix = permuted(tables.matrix, order);
  Supernodes shape(matrix);
  if (shape.too_large() || shape.operations > kMostOperations) return;
  try {
    factorize(matrix, std::move(shape), pivot_noise(matrix));
  } catch (const BadPivot& bad) {
    fail_pivot(tables.order[order[bad.row]]);
  }
}

Workload workload_of(const Plan& plan, double columns) {
  constexpr double kUsualCgIterations = 20;
  const auto rows = static_cast<double>(plan.tables.order.size());
  double entries = 2 * static_cast<double>(plan.tables.linear.factor.values.size());
  for (const SparseMatrix& matrix : plan.tables.linear.matrices) {
    entries += static_cast<double>(matrix.values.size());
  }
  const double solves = plan.solver.kind == Solver::kCg ? kUsualCgIterations : 1;
  // Three columns count as a frame.
  return {.frames = columns / 3,
          .operations = 6 * solves * entries,
          .bytes = (144 + 72 * solves) * rows,
          .bus_bytes = 48 * rows,
          .launches = solves,
          .threads = std::ceil(columns / 48),
          .device_bytes = 8 * entries + 300 * rows};
}

}  // namespace linear

LinearSystem::LinearSystem(const SparseRows& matrix, Solver solver)
    : plan_(linear::make_plan(linear::pattern_of(matrix), matrix.values, solver, {})) {}

LinearSystem LinearSystem::refactored(std::span<const double> values) const {
  return LinearSystem(linear::make_plan(plan_->pattern, values, solver(), plan_->tables.order));
}

std::size_t LinearSystem::size() const { return plan_->tables.order.size(); }
std::size_t LinearSystem::entries() const { return plan_->pattern.columns.size(); }
Solver LinearSystem::solver() const { return plan_->solver.kind; }
const Notes& LinearSystem::notes() const { return plan_->notes; }
Workload LinearSystem::workload(std::size_t columns) const {
  return linear::workload_of(*plan_, static_cast<double>(columns));
}

}  // namespace pliant
