#include <algorithm>
#include <cmath>
#include <utility>

#include "core/fail.hpp"
#include "pliant/rigidity.hpp"

namespace pliant {
namespace {

/// A source leads every triangle that it drives, and the solve is short. Handles lead only their neighbours.
constexpr int kIterations = 50;
constexpr int kIterationsWithHandles = 500;

constexpr double kLeastArrived = 0.6;
constexpr double kMostFlipped = 0.02;

}  // namespace

int most_iterations(const RigidityOptions& options) {
  if (options.iterations != kAutoIterations) return options.iterations;
  return !options.handles.empty() && options.tolerance > 0 ? kIterationsWithHandles : kIterations;
}

Convergence::Convergence(std::string name, const RigidityOptions& options)
    : name_(std::move(name)),
      iterations_(pliant::most_iterations(options)),
      has_tolerance_(options.tolerance > 0) {}

void Convergence::add(const SolveReport& report) {
  add(report.frames);
  const MotionQuality& more = report.quality;
  if (more.frames == 0) return;
  const auto error = [](double share) { return std::abs(std::log(std::max(share, 1e-9))); };
  if (quality_.frames == 0 || error(more.arrived) > error(quality_.arrived)) quality_.arrived = more.arrived;
  quality_.flipped = std::max(quality_.flipped, more.flipped);
  quality_.restrained = more.restrained;
  quality_.frames += more.frames;
}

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
    notes.emplace_back(
        fmt::format("{}: {} of {} did not converge in {}, and still moved by up to {:.1e} of the diagonal; "
                    "raise --iterations",
                    name_, unconverged_, counted(frames_, "frame"),
                    counted(static_cast<std::size_t>(iterations_), "iteration"), longest_step_));
  }
  if (cg_failures_ > 0) {
    notes.emplace_back(
        fmt::format("{}: conjugate gradients did not converge in {} of {}; use --solver cholesky", name_,
                    cg_failures_, counted(frames_, "frame")));
  }
  if (quality_.arrived < kLeastArrived && !quality_.restrained) {
    notes.emplace_back(
        fmt::format("{}: in some frames only {:.0f}% of the source's motion arrived; check the markers, "
                    "and whether a hidden layer or a part that the target lacks drives it",
                    name_, 100 * std::max(quality_.arrived, 0.0)));
  }
  if (quality_.flipped > kMostFlipped) {
    notes.emplace_back(
        fmt::format("{}: in some frames {:.1f}% of the surface has turned over; check the markers, or "
                    "give it some --rigidity",
                    name_, 100 * quality_.flipped));
  }
  return notes;
}

}  // namespace pliant
