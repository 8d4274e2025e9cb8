#include "linear/system.hpp"

#include <algorithm>
#include <cmath>

#include <array>
#include <utility>

#include "linear/cholesky.hpp"
#include "linear/multigrid.hpp"
#include "linear/sparse_builder.hpp"

namespace pliant {
namespace {

using kernels::SparseMatrix;

/// Each solve only has to find a step: the next one starts from the true residual and removes its error.
constexpr double kCgReduction = 1e-4;
constexpr int kMaxCgIterations = 500;

/// Whether CG should take less time, or a factor far more memory. A surface's factor does neither, at any
/// size; a solid's does both. The rates are those of one core, and only their proportions matter.
bool prefers_cg(const SparseMatrix& matrix, const Supernodes& shape) {
  constexpr double kUsualSolves = 20;
  constexpr double kSecondsForAnOperation = 1e-10;
  constexpr double kSolveSecondsForAnEntry = 1e-9;
  // For each entry of the matrix.
  constexpr double kMultigridSeconds = 3e-7;
  constexpr double kCgSolveSeconds = 1e-7;
  constexpr double kMostFill = 32;
  // CG needs a matrix like a Laplacian, which is not worth the risk for a shorter wait than this.
  constexpr double kPatience = 10;
  const auto entries = static_cast<double>(shape.entries);
  double own = 0;
  for (Index row = 0; row < matrix.row_count(); ++row) {
    own += 1 + 2 * static_cast<double>(matrix.columns_of(row).end() -
                                       std::ranges::upper_bound(matrix.columns_of(row), row));
  }
  const double direct =
      kSecondsForAnOperation * shape.operations + kUsualSolves * kSolveSecondsForAnEntry * entries;
  const double cg = own * (kMultigridSeconds + kUsualSolves * kCgSolveSeconds);
  return shape.too_large() || (direct > kPatience && (cg < direct || entries > kMostFill * own));
}

/// A Laplacian as two factors: the differences along its edges, and the weighted sums of those around each
/// node.
///
/// In float, A·p taken directly errs in proportion to p itself, which swamps the true product where a mesh is
/// fine or a stiff part rides on a soft one. Differences first, it errs in proportion to the product.
std::array<SparseMatrix, 2> edge_factors(const SparseMatrix& matrix) {
  SparseMatrix differences;
  differences.column_count = matrix.column_count;
  std::vector<double> weighted;
  const auto add_edge = [&](Index from, Index to, double weight) {
    for (const auto& [node, sign] : {std::pair{from, 1.0}, std::pair{to, -1.0}}) {
      if (node == kNoIndex) continue;
      differences.columns.push_back(node);
      differences.values.push_back(sign);
      weighted.push_back(sign * weight);
    }
    differences.offsets.push_back(static_cast<Index>(weighted.size()));
  };
  for (Index row = 0; row < matrix.row_count(); ++row) {
    double sum = 0;
    double largest = 0;
    for (Index k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      sum += matrix.values[k];
      largest = std::max(largest, matrix.values[k]);
      if (matrix.columns[k] > row) add_edge(row, matrix.columns[k], -matrix.values[k]);
    }
    // What is left of a row's sum is the weight of its edges to fixed nodes.
    if (std::abs(sum) > 1e-12 * largest) add_edge(row, kNoIndex, sum);
  }
  SparseMatrix sums = differences;
  sums.values = std::move(weighted);
  return {std::move(differences), transpose(sums)};
}

void prepare_cg(const SparseMatrix& matrix, const WeightRange& weights, System& system) {
  const Index size = matrix.row_count();
  // r·z is an energy, in which the softest region's error counts for least.
  system.solver.negligible = 1e-16 * weights.least;
  system.solver.reduction = kCgReduction * kCgReduction * std::max(weights.least / weights.most, 1e-4);

  Multigrid multigrid = make_multigrid(matrix);

  kernels::LinearTables& tables = system.tables;
  tables.coarsest = std::move(multigrid.coarsest);
  try {
    tables.factor = factorize(tables.coarsest);
  } catch (const BadPivot& error) {
    throw SolveError(error.what());
  }
  tables.vector_rows.resize(kernels::kNamedVectors, size);
  const auto add_matrix = [&](SparseMatrix m) {
    tables.matrices.push_back(std::move(m));
    return static_cast<Index>(tables.matrices.size() - 1);
  };
  const auto add_vector = [&](Index rows) {
    tables.vector_rows.push_back(rows);
    return static_cast<Index>(tables.vector_rows.size() - 1);
  };
  auto [differences, sums] = edge_factors(matrix);
  const Index edges = add_vector(differences.row_count());
  system.solver.apply = {{add_matrix(std::move(differences)), kernels::kDirection, edges},
                         {add_matrix(std::move(sums)), edges, kernels::kPreconditioned}};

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
    linear.cg_redirect({reduction, negligible, iteration == 0, last});
    if (last || !linear.cg_may_continue()) return;
    for (const kernels::Product& product : apply) linear.multiply(product);
    linear.cg_descend();
  }
}

std::vector<Index> solving_order(const Graph& graph, Solver asked) {
  return asked == Solver::kCg ? banded_order(graph) : elimination_order(graph);
}

System make_system(const SparseMatrix& matrix, const SystemRequest& request) {
  System system;
  system.tables.vector_rows = {request.residual_rows};
  if (request.solver != Solver::kCg || matrix.row_count() == 0) {
    Supernodes shape(matrix);
    if (request.solver == Solver::kCholesky || !prefers_cg(matrix, shape)) {
      if (request.exact != nullptr) {
        *request.exact = factorize<double>(matrix, std::move(shape), request.least_pivot);
      } else {
        system.tables.factor = factorize(matrix, std::move(shape), request.least_pivot);
      }
      return system;
    }
  }
  system.solver.kind = Solver::kCg;
  prepare_cg(mirrored(matrix), request.weights, system);
  return system;
}

}  // namespace pliant
