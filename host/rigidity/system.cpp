#include "rigidity/system.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/cholesky.hpp"
#include "core/multigrid.hpp"

namespace pliant::rigidity {
namespace {

using kernels::SparseMatrix;

/// Each solve only has to find a step: the next one starts from the true residual and removes its error.
constexpr double kCgReduction = 1e-4;
constexpr int kMaxCgIterations = 500;

/// Breadth first, which keeps neighbours close in memory.
std::vector<Index> banded_order(const SparseMatrix& matrix) {
  std::vector<Index> order;
  std::vector<char> seen(matrix.row_count());
  for (Index seed = 0, next = 0; seed < matrix.row_count(); ++seed) {
    if (std::exchange(seen[seed], 1) == 0) order.push_back(seed);
    for (; next < order.size(); ++next) {
      for (const Index column : matrix.columns_of(order[next])) {
        if (std::exchange(seen[column], 1) == 0) order.push_back(column);
      }
    }
  }
  return order;
}

/// Rounds the entries so that floats hold them, and each row's sum, exactly.
///
/// A Laplacian's smallest eigenvalue is about 1 / unknowns of its entries. On a large, regular mesh, the
/// same float rounding error in every row's sum would outweigh it, and can make the matrix indefinite.
void round_keeping_row_sums(SparseMatrix& matrix) {
  const std::vector<double> diagonal = diagonal_of(matrix);
  const auto rounded = [](double value, double largest) {
    const double quantum = std::ldexp(1.0, std::ilogb(largest) - 22);
    return quantum * std::round(value / quantum);
  };
  for (Index row = 0; row < matrix.row_count(); ++row) {
    double sum = 0;
    double rounded_sum = 0;
    Index own = 0;
    for (Index k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      sum += matrix.values[k];
      if (matrix.columns[k] == row) {
        own = k;
      } else {
        rounded_sum += matrix.values[k] =
            rounded(matrix.values[k], std::max(diagonal[row], diagonal[matrix.columns[k]]));
      }
    }
    matrix.values[own] = rounded(sum, diagonal[row]) - rounded_sum;
  }
}

void prepare_cg(SparseMatrix matrix, System& system) {
  const std::vector<double> diagonal = diagonal_of(matrix);
  const Index size = matrix.row_count();
  system.solver.negligible = 1e-16 * std::accumulate(diagonal.begin(), diagonal.end(), 0.0) / size;

  Multigrid multigrid = make_multigrid(matrix);
  round_keeping_row_sums(matrix);
  kernels::LinearTables& tables = system.tables;
  tables.factor = std::move(multigrid.coarsest);
  tables.vector_rows.resize(kernels::kNamedVectors, size);
  const auto add_matrix = [&](SparseMatrix m) {
    tables.matrices.push_back(std::move(m));
    return static_cast<Index>(tables.matrices.size() - 1);
  };
  const auto add_vector = [&](Index rows) {
    tables.vector_rows.push_back(rows);
    return static_cast<Index>(tables.vector_rows.size() - 1);
  };
  add_matrix(std::move(matrix));

  Index b = kernels::kResidual;
  Index x = kernels::kPreconditioned;
  for (Multigrid::Level& level : multigrid.levels) {
    const Index coarse_b = add_vector(level.prolong.column_count);
    const Index coarse_x =
        &level == &multigrid.levels.back() ? coarse_b : add_vector(level.prolong.column_count);
    system.solver.down.push_back({add_matrix(transpose(level.prolong)), b, coarse_b});
    system.solver.down.push_back({add_matrix(std::move(level.smooth)), b, x});
    system.solver.up.insert(system.solver.up.begin(),
                            {add_matrix(std::move(level.prolong)), coarse_x, x, true});
    b = coarse_b;
    x = coarse_x;
  }
  system.solver.coarsest = b;
}

}  // namespace

void SystemSolver::solve(kernels::LinearKernels& linear) const {
  if (kind == Solver::kCholesky) return linear.substitute(kernels::kResidual);
  for (int iteration = 0;; ++iteration) {
    for (const kernels::Product& product : down) linear.multiply(product);
    linear.substitute(coarsest);
    for (const kernels::Product& product : up) linear.multiply(product);
    const bool last = iteration == kMaxCgIterations;
    linear.cg_redirect({kCgReduction * kCgReduction, negligible, iteration == 0, last});
    if (last || !linear.cg_may_continue()) return;
    linear.multiply({0, kernels::kDirection, kernels::kPreconditioned});
    linear.cg_descend();
  }
}

Solver choose_solver(std::size_t unknowns) {
  // Nested dissection of a surface leaves about 3·n·log₂n entries, each held in three forms of 12 bytes while
  // a plan is made, and takes about 12·n^1.5 multiply-adds. Once it exists, a factor is much faster than CG.
  constexpr double kMostBytes = 1 << 30;
  constexpr double kMostOperations = 1e10;
  const auto n = static_cast<double>(std::max<std::size_t>(unknowns, 1));
  const bool affordable = 36 * 3 * n * std::log2(n) <= kMostBytes && 12 * n * std::sqrt(n) <= kMostOperations;
  return affordable ? Solver::kCholesky : Solver::kCg;
}

System make_system(SparseMatrix matrix, Solver solver, Index residual_rows) {
  System system;
  system.solver.kind = solver == Solver::kAuto ? choose_solver(matrix.row_count()) : solver;
  if (matrix.row_count() == 0) system.solver.kind = Solver::kCholesky;
  system.tables.vector_rows = {residual_rows};
  const bool direct = system.solver.kind == Solver::kCholesky;
  system.order = direct ? elimination_order(matrix) : banded_order(matrix);
  matrix = permuted(matrix, system.order);
  if (direct) {
    system.tables.factor = factorize(matrix);
  } else {
    prepare_cg(std::move(matrix), system);
  }
  return system;
}

}  // namespace pliant::rigidity
