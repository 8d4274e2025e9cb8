#include "rigidity/iteration.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "interrupt.hpp"
#include "rigidity/step_rules.hpp"

namespace pliant::rigidity {
namespace {

/// Without rigidity one solve gives the answer, and a second removes the first's float rounding.
constexpr int kLinearIterations = 2;

std::vector<kernels::FrameStatus> status_of(kernels::RigidityKernels& batch, std::size_t frames) {
  std::vector<kernels::FrameStatus> status(frames);
  batch.read_status(status);
  return status;
}

}  // namespace

int iterations_of(const Plan& plan) {
  const bool exact_count = plan.options.tolerance == 0;
  return plan.target.rigid || exact_count ? plan.options.iterations
                                          : std::min(plan.options.iterations, kLinearIterations);
}

void iterate(const Plan& plan, kernels::RigidityKernels& batch, double tolerance, bool record_history,
             std::span<FrameReport> reports) {
  const bool rigid = plan.target.rigid;
  const int iterations = iterations_of(plan);
  std::vector<double> energy(reports.size());
  for (int iteration = 1;; ++iteration) {
    check_interrupt();
    batch.balance();
    if (record_history) batch.read_energy(energy);
    plan.solver.solve(batch.linear());
    const bool last = iteration == iterations;
    batch.advance(solve_rule(plan, tolerance, iteration, last));
    if (record_history) {
      const std::vector<kernels::FrameStatus> status = status_of(batch, reports.size());
      for (std::size_t f = 0; f < reports.size(); ++f) {
        if (status[f].iterations == iteration) reports[f].history.push_back({energy[f], status[f].step});
      }
    }
    if (last || !batch.may_continue()) break;
    if (rigid) batch.local_step(plan.options.local_iterations);
  }
}

std::size_t read_reports(const Plan& plan, kernels::RigidityKernels& batch, std::span<FrameReport> reports) {
  return fill_reports(plan, status_of(batch, reports.size()), reports);
}

std::size_t fill_reports(const Plan& plan, std::span<const kernels::FrameStatus> status,
                         std::span<FrameReport> reports) {
  for (std::size_t f = 0; f < reports.size(); ++f) {
    if (!status[f].finite) return f;
    reports[f].iterations = status[f].iterations;
    reports[f].step = status[f].step;
    reports[f].converged = (status[f].met_tolerance || !plan.target.rigid) && !status[f].cg_failed;
    reports[f].cg_iterations = status[f].cg_iterations;
    reports[f].cg_failed = status[f].cg_failed;
  }
  return reports.size();
}

void iterate_adjoint(const Plan& plan, kernels::RigidityKernels& batch, const std::function<void()>& pull,
                     std::span<FrameReport> reports) {
  const bool rigid = plan.target.rigid;
  // One direct solve of a linear problem is as accurate as a gradient needs.
  const int iterations = rigid                             ? plan.options.iterations
                         : plan.solver.kind == Solver::kCg ? kLinearIterations
                                                           : 1;
  for (int iteration = 1;; ++iteration) {
    check_interrupt();
    pull();
    plan.solver.solve(batch.linear());
    const bool last = iteration == iterations;
    batch.advance(adjoint_rule(plan, iteration, last));
    if (last || !batch.may_continue()) break;
  }
  read_reports(plan, batch, reports);
}

std::size_t first_not_finite(kernels::RigidityKernels& batch, std::size_t frames) {
  const std::vector<kernels::FrameStatus> status = status_of(batch, frames);
  return static_cast<std::size_t>(std::ranges::find(status, false, &kernels::FrameStatus::finite) -
                                  status.begin());
}

Workload workload_of(const Plan& plan, std::size_t frames) {
  // What a frame with a tolerance is taken to need, and what CG needs for a solve.
  constexpr int kUsualIterations = 20;
  constexpr double kUsualCgIterations = 8;
  // The frames for which a CPU thread does a whole thread's work, and those in a usual batch on a GPU.
  constexpr double kLanes = 4;
  constexpr double kGpuBatch = 128;

  const RigidityOptions& options = plan.options;
  const auto size = [](const auto& values) { return static_cast<double>(values.size()); };
  const double v = size(plan.target.rest);
  const auto t = static_cast<double>(plan.target.elements.count());
  double entries = 2 * size(plan.target.system.factor.values);
  for (const kernels::SparseMatrix& matrix : plan.target.system.matrices) entries += size(matrix.values);
  const double solves = plan.solver.kind == Solver::kCg ? kUsualCgIterations : 1;
  const double iterations =
      options.tolerance == 0
          ? options.iterations
          : std::min(options.iterations, plan.target.rigid ? kUsualIterations : kLinearIterations);
  const double passes = plan.target.rigid ? std::max(options.local_iterations, 1) : 0;
  const double rounds = std::ceil(passes / 4);
  const auto count = static_cast<double>(frames);
  // The sums of the table of floors in docs/kernels.md, less the arithmetic that patches repeat. A round is
  // one launch of `relax_patches`.
  return {.frames = count,
          .operations = (33 + (plan.stage ? plan.stage->operations : 0)) * v + 284 * t +
                        iterations * (33 * v + (192 + 75 * passes) * t + 6 * solves * entries),
          .bytes = 144 * v + 100 * t +
                   iterations * ((120 + 12 * rounds + 72 * solves) * v + (48 + 32 * rounds) * t),
          .bus_bytes = 12 * (size(plan.source.rest) + v),
          .launches = iterations * (5 + rounds + 50 * solves) /
                      std::clamp(count == 0 ? kGpuBatch : count, 1.0, kGpuBatch),
          .threads = std::ceil(count / kLanes),
          .device_bytes = 8 * entries + 400 * t + 300 * v};
}

}  // namespace pliant::rigidity
