#include "rigidity/iteration.hpp"
#include "interrupt.hpp"

#include <algorithm>
#include <vector>

namespace pliant::rigidity {
namespace {

/// Without rigidity one solve gives the answer, and a second removes the first's float rounding.
constexpr int kLinearIterations = 2;

}  // namespace

std::size_t solve_batch(const Plan& plan, kernels::RigidityKernels& batch,
                        const kernels::HandleMotion& handles, const kernels::ResultBuffer& result,
                        bool record_history, std::span<FrameReport> reports) {
  const bool rigid = plan.target.rigid;
  const bool exact_count = plan.tolerance == 0;
  const int iterations =
      rigid || exact_count ? plan.iterations : std::min(plan.iterations, kLinearIterations);
  std::vector<kernels::FrameStatus> status(reports.size());
  std::vector<double> energy(reports.size());

  batch.start(handles);
  for (int iteration = 1;; ++iteration) {
    check_interrupt();
    batch.balance();
    if (record_history) batch.read_energy(energy);
    plan.solver.solve(batch.linear());
    const bool last = iteration == iterations;
    batch.advance({.tolerance = exact_count ? -1 : plan.tolerance,
                   .accelerate = rigid && plan.accelerate,
                   .last = last});
    if (record_history) {
      batch.read_status(status);
      for (std::size_t f = 0; f < reports.size(); ++f) {
        if (status[f].iterations == iteration) reports[f].history.push_back({energy[f], status[f].step});
      }
    }
    if (last || !batch.may_continue()) break;
    if (rigid) batch.local_step(plan.local_iterations);
  }
  batch.finish(result);

  batch.read_status(status);
  for (std::size_t f = 0; f < reports.size(); ++f) {
    if (!status[f].finite) return f;
    reports[f].iterations = status[f].iterations;
    reports[f].step = status[f].step;
    reports[f].converged = (status[f].met_tolerance || !rigid) && !status[f].cg_failed;
    reports[f].cg_iterations = status[f].cg_iterations;
    reports[f].cg_failed = status[f].cg_failed;
  }
  return reports.size();
}

}  // namespace pliant::rigidity
