#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "pliant/rigidity.hpp"

namespace pliant {

Convergence::Convergence(std::string name, const RigidityOptions& options)
    : name_(std::move(name)), iterations_(options.iterations), has_tolerance_(options.tolerance > 0) {}

void Convergence::add(std::span<const FrameReport> reports) {
  for (const FrameReport& report : reports) {
    ++frames_;
    most_iterations_ = std::max(most_iterations_, report.iterations);
    if (report.cg_failed) ++cg_failures_;
    if (report.converged || report.cg_failed) continue;
    ++unconverged_;
    longest_step_ = std::max(longest_step_, report.step);
  }
}

Notes Convergence::notes() const {
  Notes notes;
  if (unconverged_ > 0 && has_tolerance_) {
    notes.push_back(
        fmt::format("{}: {} of {} did not converge in {}, and still moved by up to {:.1e} of the diagonal; "
                    "raise --iterations",
                    name_, unconverged_, counted(frames_, "frame"),
                    counted(static_cast<std::size_t>(iterations_), "iteration"), longest_step_));
  }
  if (cg_failures_ > 0) {
    notes.push_back(fmt::format("{}: conjugate gradients did not converge in {} of {}; use --solver cholesky",
                                name_, cg_failures_, counted(frames_, "frame")));
  }
  return notes;
}

}  // namespace pliant
