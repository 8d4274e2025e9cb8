// A user's own systems.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "checks/bench.hpp"
#include "checks/selftest.hpp"
#include "columns.hpp"
#include "examples/shapes.hpp"
#include "mesh/triangulate.hpp"
#include "pliant/linear.hpp"

namespace pliant::checks {
namespace {

/// A mesh's graph Laplacian plus a little of the identity, with right-hand sides whose solutions are known.
struct LinearCase {
  LinearCase(const Mesh& mesh, std::size_t count) : rows(mesh.vertex_count()), columns(count) {
    std::vector<std::vector<Index>> around(rows);
    for (const Triangle& t : triangulate(mesh)) {
      for (int k = 0; k < 3; ++k) around[t[k]].push_back(t[(k + 1) % 3]);
    }
    for (Index v = 0; v < rows; ++v) {
      indices.push_back(v);
      values.push_back(static_cast<double>(around[v].size()) + 0.01);
      indices.insert(indices.end(), around[v].begin(), around[v].end());
      values.resize(indices.size(), -1);
      offsets.push_back(static_cast<Index>(indices.size()));
    }
    for (std::size_t i = 0; i < rows * columns; ++i) {
      x.push_back(std::sin(static_cast<double>(1 + i % columns % 7) *
                           mesh.positions[i / columns][static_cast<int>(i % columns % 3)]));
    }
    b.resize(x.size());
    for (std::size_t i = 0; i < b.size(); ++i) {
      for (Index k = offsets[i / columns]; k < offsets[i / columns + 1]; ++k) {
        b[i] += values[k] * x[indices[k] * columns + i % columns];
      }
    }
  }

  [[nodiscard]] LinearSystem system(Solver solver) const {
    return LinearSystem({offsets, indices, values}, solver);
  }
  [[nodiscard]] ConstColumnView view(const std::vector<double>& numbers) const {
    return {numbers.data(), Scalar::kDouble, Place::kHost, rows, columns};
  }
  void solve(LinearWorkspace& workspace, std::vector<double>& found, bool refine) const {
    found.resize(x.size());
    workspace.solve(view(b), {found.data(), Scalar::kDouble, Place::kHost, rows, columns}, {refine});
  }
  [[nodiscard]] double error_of(std::span<const double> found) const {
    double error = 0;
    for (std::size_t i = 0; i < found.size(); ++i) error = kernels::higher(error, found[i] - x[i % x.size()]);
    return error;
  }

  std::size_t rows;
  std::size_t columns;
  std::vector<Index> offsets{0};
  std::vector<Index> indices;
  std::vector<double> values;
  std::vector<double> x;
  std::vector<double> b;
};

Check linear_check(std::string name, Solver solver, bool refine, std::size_t columns) {
  const auto error = [=](const Execution& execution) {
    const LinearCase problem(examples::lumpy_torus(200), columns);
    LinearWorkspace workspace(problem.system(solver), execution);
    std::vector<double> found;
    problem.solve(workspace, found, refine);
    return problem.error_of(found);
  };
  Check check{std::move(name), refine ? 1e-11 : 1e-4, error, false};
  // cuSPARSE is given only the factor in floats.
  check.solves = solver == Solver::kCg || !refine;
  return check;
}

/// The sum of each value times its gradient is −Σ x·A·x, if x is its own adjoint.
double value_gradient_error(const Execution& execution) {
  const LinearCase problem(examples::lumpy_torus(200), 35);
  std::vector<double> gradient(problem.values.size());
  LinearWorkspace(problem.system(Solver::kCholesky), execution)
      .value_gradient(problem.view(problem.x), problem.view(problem.x), gradient);
  return std::abs(1 + std::inner_product(gradient.begin(), gradient.end(), problem.values.begin(), 0.0) /
                          std::inner_product(problem.x.begin(), problem.x.end(), problem.b.begin(), 0.0));
}

/// Matrices whose diagonals differ, and right-hand sides that give them all one solution.
struct BatchCase {
  BatchCase(const Mesh& mesh, std::size_t matrices) : first(mesh, 3), count(matrices) {
    for (std::size_t m = 0; m < count; ++m) {
      const double more = 0.1 * static_cast<double>(m);
      values.insert(values.end(), first.values.begin(), first.values.end());
      for (std::size_t row = 0; row < first.rows; ++row) {
        values[m * first.values.size() + first.offsets[row]] += more;
      }
      for (std::size_t i = 0; i < first.b.size(); ++i) b.push_back(first.b[i] + more * first.x[i]);
    }
  }

  /// Factors and solves.
  void solve(const LinearSystem& system, const Execution& execution, std::vector<double>& found) const {
    found = b;
    const ColumnView view{found.data(), Scalar::kDouble, Place::kHost, count * first.rows, first.columns};
    LinearBatchWorkspace({system, {values.data(), Scalar::kDouble, Place::kHost, count, first.values.size()}},
                         execution)
        .solve(view, view);
  }

  LinearCase first;
  std::size_t count;
  std::vector<double> values;
  std::vector<double> b;
};

double batch_error(const Execution& execution, std::size_t matrices) {
  const BatchCase problem(examples::lumpy_torus(200), matrices);
  std::vector<double> found;
  problem.solve(problem.first.system(Solver::kCholesky), execution, found);
  return problem.first.error_of(found);
}

/// A frame is a matrix, which is factored and solved for three columns.
Timer time_matrices(const Mesh& mesh, const BenchSettings& /*settings*/) {
  return [=, system = LinearCase(mesh, 0).system(Solver::kCholesky)](const Trial& trial) {
    const BatchCase problem(mesh,
                            trial.frames.value_or(trial.execution.backend == Backend::kReference ? 1 : 32));
    std::vector<double> found;
    return Timing{.frames = problem.count,
                  .seconds = fastest(trial.repeats, [&] { problem.solve(system, trial.execution, found); }),
                  .error = problem.first.error_of(found)};
  };
}

/// A frame is three right-hand sides.
Timer time_cholesky(const Mesh& mesh, const BenchSettings& /*settings*/) {
  return [=, system = LinearCase(mesh, 0).system(Solver::kCholesky)](const Trial& trial) {
    const std::size_t frames = trial.frames.value_or(trial.execution.backend == Backend::kReference ? 2 : 64);
    const LinearCase problem(mesh, 3 * frames);
    LinearWorkspace workspace(system, trial.execution);
    std::vector<double> found;
    problem.solve(workspace, found, false);
    std::ranges::fill(found, 0);
    return Timing{.frames = frames,
                  .seconds = fastest(trial.repeats, [&] { problem.solve(workspace, found, false); }),
                  .error = problem.error_of(found)};
  };
}

}  // namespace

std::vector<Check> linear_checks(Form form) {
  const std::size_t columns = form == Form::kShort ? 2 : 50;
  const std::size_t matrices = form == Form::kShort ? 3 : 35;
  return {linear_check("Cholesky of a given matrix", Solver::kCholesky, false, columns),
          linear_check("Cholesky in doubles", Solver::kCholesky, true, columns),
          linear_check("CG, refined to double", Solver::kCg, true, 2),
          {"many matrices of one pattern", 1e-11,
           [matrices](const Execution& e) { return batch_error(e, matrices); }, false},
          {"the gradient by a matrix's values", 1e-10, value_gradient_error, false}};
}

std::vector<BenchJob> linear_jobs() {
  return {{.name = "cholesky", .prepare = time_cholesky, .solves = true},
          {.name = "matrices", .prepare = time_matrices}};
}

}  // namespace pliant::checks
