// Cuts a user's columns into blocks, and solves each as often as its accuracy needs.

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <numeric>
#include <optional>
#include <random>

#include "core/fail.hpp"
#include "cpu/threads.hpp"
#include "device/backend.hpp"
#include "interrupt.hpp"
#include "linear/plan.hpp"

namespace pliant {
namespace {

using kernels::ColumnBlock;
using kernels::ColumnWorker;
using linear::check_view;
using linear::Plan;

/// Errors, as shares of a column's peak. A solve is corrected until it meets its goal, gets a note if it is
/// left above its doubt, and fails above `kHopeless`.
struct Accuracy {
  double goal;
  double doubt;
};
constexpr Accuracy kPlain{1e-5, 1e-4};
constexpr Accuracy kRefined{1e-15, 1e-9};
constexpr double kHopeless = 1e-2;
constexpr int kMostCorrections = 40;

[[noreturn]] void fail_column(std::size_t column) { fail("column {} of b has a NaN or an infinity", column); }

}  // namespace

class LinearWorkspace::State {
 public:
  State(std::shared_ptr<const Plan> plan, const Execution& execution)
      : plan_(std::move(plan)),
        device_(execution, plan_->workload(Workload::kEndless)),
        threads_(std::make_unique<kernels::cpu::Threads>(device_.execution().threads)) {}

  [[nodiscard]] const Execution& execution() const { return device_.execution(); }

  LinearReport solve(ConstColumnView b, ColumnView x, const LinearOptions& options) {
    check_view("b", b, size(), b.columns);
    check_view("x", x, size(), b.columns);
    serve(b.place);
    serve(x.place);
    if (b.columns == 0) return {};
    const Accuracy accuracy = options.refine ? kRefined : kPlain;
    const double error = solve_to(accuracy, {b, x, 0, b.columns, options.refine, options.stream});
    if (!(error <= kHopeless)) explain_failure();
    LinearReport report{error};
    if (report.error > accuracy.doubt) {
      report.notes.emplace_back(
          fmt::format("the matrix is so badly conditioned that the solution is only good to {:.0e}", error));
    }
    return report;
  }

  void value_gradient(ConstColumnView adjoint, ConstColumnView x, std::span<double> gradient,
                      CudaStream stream) {
    check_view("x", x, size(), x.columns);
    check_view("the adjoint", adjoint, size(), x.columns);
    if (adjoint.place != x.place) fail("x and the adjoint must be in one place");
    if (gradient.size() != plan_->pattern.columns.size()) {
      fail("the matrix has {}, and there is room for {}", counted(plan_->pattern.columns.size(), "value"),
           gradient.size());
    }
    serve(x.place);
    device_.value_gradient({plan_->pattern,
                            adjoint,
                            x,
                            {gradient.data(), Scalar::kDouble, Place::kHost, 1, gradient.size()},
                            stream});
  }

 private:
  [[nodiscard]] std::size_t size() const { return plan_->order().size(); }

  /// These two are made on first use. The second is null where the first works in doubles.
  const kernels::ColumnEngine& engine() {
    if (!engine_) engine_ = device_.column_engine(plan_->rounded());
    return *engine_;
  }
  kernels::ExactSolver* exact() {
    if (!exact_) exact_ = device_.exact_solver(plan_->exact());
    return exact_.get();
  }

  /// Returns the error that is left.
  double solve_to(const Accuracy& accuracy, ColumnBlock all) {
    const bool direct = plan_->solver.kind == Solver::kCholesky;
    if (direct && !all.refined && float_rounding() <= accuracy.doubt) {
      run(all, accuracy.goal);
      return float_rounding();
    }
    if (!direct || exact() == nullptr) {
      all.refined = true;
      return run(all, accuracy.goal);
    }
    if (!(double_rounding() <= kHopeless)) return double_rounding();
    if (const auto bad = exact()->solve(all.b, all.x, all.producer)) fail_column(*bad);
    return double_rounding();
  }

  void serve(Place place) {
    if (!device_.must_move_for(place)) return;
    workers_.clear();
    *this = State(plan_, device_.on_cuda());
  }

  /// Adds `factor` times the user's matrix times a column of `x` to a column of `sums`. Both have three.
  void add_product(double factor, const double* x, double* sums) const {
    const kernels::SparseMatrix& matrix = plan_->tables().matrix;
    const std::vector<Index>& order = plan_->order();
    for (Index i = 0; i < size(); ++i) {
      double sum = 0;
      for (Index k = matrix.offsets[i]; k < matrix.offsets[i + 1]; ++k) {
        sum += matrix.values[k] * x[std::size_t{3} * order[matrix.columns[k]]];
      }
      sums[std::size_t{3} * order[i]] += factor / plan_->tables().scale * sum;
    }
  }

  /// A smooth and a rough right-hand side, and one with a rough solution.
  [[nodiscard]] std::vector<double> probes() const {
    std::minstd_rand random;  // NOLINT(cert-msc*): solves must repeat.
    std::vector<double> all(3 * size());
    for (std::size_t i = 0; i < size(); ++i) {
      all[3 * i] = 1;
      all[3 * i + 1] = static_cast<double>(random() % 2001) - 1000;
    }
    add_product(plan_->tables().scale, &all[1], &all[2]);
    return all;
  }
  [[nodiscard]] ColumnView view_of(std::vector<double>& three) const {
    return {three.data(), Scalar::kDouble, Place::kHost, size(), 3};
  }

  /// What one direct solve errs by on this backend, going by what its residual would correct.
  double double_rounding() {
    if (double_rounding_) return *double_rounding_;
    std::vector<double> left = probes();
    std::vector<double> x(left.size());
    exact()->solve(view_of(left), view_of(x), nullptr);
    for (std::size_t c = 0; c < 3; ++c) add_product(-1, &x[c], &left[c]);
    exact()->solve(view_of(left), view_of(left), nullptr);
    std::array<double, 3> changes{};
    std::array<double, 3> sizes{};
    for (std::size_t i = 0; i < x.size(); ++i) {
      changes[i % 3] = kernels::higher(changes[i % 3], left[i]);
      sizes[i % 3] = kernels::higher(sizes[i % 3], x[i]);
    }
    std::ranges::transform(changes, sizes, changes.begin(), std::divides());
    return double_rounding_.emplace(std::accumulate(changes.begin(), changes.end(), 0.0, kernels::higher));
  }

  double float_rounding() {
    if (float_rounding_) return *float_rounding_;
    std::vector<double> given = probes();
    const ColumnView view = view_of(given);
    const std::shared_ptr<void> scope = engine().enter_thread();
    const std::unique_ptr<ColumnWorker> worker = engine_->make_worker(engine_->capacities()[0]);
    std::vector<double> changes(3);
    worker->load({view, view, 0, 3, true}, changes);
    for (int round = 0; round < 2; ++round) {
      plan_->solver.solve(worker->linear());
      worker->correct(changes);
    }
    return float_rounding_.emplace(std::accumulate(changes.begin(), changes.end(), 0.0, kernels::higher));
  }

  /// Returns the error that is left, or 0 if it was not measured.
  double solve_block(ColumnWorker& worker, const ColumnBlock& block, double goal) const {
    std::vector<double> changes(block.count);
    worker.load(block, changes);
    if (const auto bad = std::ranges::find(changes, HUGE_VAL); bad != changes.end()) {
      fail_column(block.first + static_cast<std::size_t>(bad - changes.begin()));
    }
    double error = 0;
    double before = HUGE_VAL;
    for (int round = 0; round < kMostCorrections; ++round) {
      check_interrupt();
      plan_->solver.solve(worker.linear());
      if (!block.refined) break;
      worker.correct(changes);
      // Each correction takes away the same share of the error, until rounding stops it.
      const double change = std::accumulate(changes.begin(), changes.end(), 0.0, kernels::higher);
      const bool stalled = !(change < 0.7 * before);
      error = round == 0 || stalled ? change : change * change / (before - change);
      before = change;
      if (stalled || error <= goal) break;
    }
    if (error <= kHopeless) worker.store(block);
    return error;
  }

  double run(const ColumnBlock& all, double goal) {
    const std::vector<Index>& vectors = plan_->tables().linear.vector_rows;
    const std::size_t column_bytes = sizeof(float) * std::reduce(vectors.begin(), vectors.end(), 9 * size());
    const std::vector<std::size_t> capacities = engine().capacities();
    const std::size_t affordable = device_.memory() / column_bytes;
    const auto most = std::upper_bound(capacities.begin() + 1, capacities.end(), affordable) - 1;
    const std::size_t capacity = *std::lower_bound(capacities.begin(), most, all.count);
    if (std::exchange(capacity_, capacity) != capacity) workers_.clear();
    workers_.resize(std::clamp<std::size_t>(affordable / capacity, 1, device_.concurrency()));

    std::vector<double> errors((all.count + capacity - 1) / capacity);
    std::atomic<std::size_t> next = 0;
    const auto work = [&, interrupt = InterruptScope::current()](std::size_t w) {
      const InterruptScope shared(interrupt);
      const std::shared_ptr<void> scope = engine_->enter_thread();
      // One that fails is dropped, with whatever it has queued.
      std::unique_ptr<ColumnWorker> worker =
          workers_[w] ? std::move(workers_[w]) : engine_->make_worker(capacity);
      for (std::size_t b = next++; b < errors.size(); b = next++) {
        ColumnBlock block = all;
        block.first = b * capacity;
        block.count = std::min(capacity, all.count - block.first);
        errors[b] = solve_block(*worker, block, goal);
      }
      workers_[w] = std::move(worker);
    };
    threads_->run([&] { kernels::cpu::in_parallel(std::min(workers_.size(), errors.size()), work); });
    return std::accumulate(errors.begin(), errors.end(), 0.0, kernels::higher);
  }

  [[noreturn]] void explain_failure() const {
    if (plan_->solver.kind == Solver::kCholesky) {
      fail<SolveError>("the matrix is too badly conditioned to be solved in doubles");
    }
    plan_->check_definite();
    fail<SolveError>(
        "conjugate gradients did not converge; the matrix is not positive definite, or needs Cholesky");
  }

  std::shared_ptr<const Plan> plan_;
  Device device_;
  std::unique_ptr<kernels::ColumnEngine> engine_;
  std::unique_ptr<kernels::cpu::Threads> threads_;
  std::unique_ptr<kernels::ExactSolver> exact_;
  std::optional<double> float_rounding_;
  std::optional<double> double_rounding_;
  std::size_t capacity_ = 0;
  std::vector<std::unique_ptr<ColumnWorker>> workers_;
};

LinearWorkspace::LinearWorkspace(const LinearSystem& system, const Execution& execution)
    : state_(std::make_unique<State>(system.plan_, execution)) {}
LinearWorkspace::LinearWorkspace(LinearWorkspace&&) noexcept = default;
LinearWorkspace& LinearWorkspace::operator=(LinearWorkspace&&) noexcept = default;
LinearWorkspace::~LinearWorkspace() = default;

const Execution& LinearWorkspace::execution() const { return state_->execution(); }

LinearReport LinearWorkspace::solve(ConstColumnView b, ColumnView x, const LinearOptions& options) {
  return state_->solve(b, x, options);
}

void LinearWorkspace::value_gradient(ConstColumnView adjoint, ConstColumnView x, std::span<double> gradient,
                                     CudaStream stream) {
  state_->value_gradient(adjoint, x, gradient, stream);
}

}  // namespace pliant
