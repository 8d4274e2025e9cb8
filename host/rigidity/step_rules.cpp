// A global step removes a share λ of each mode of the error: next to nothing of a limb's swing, and all of a
// stretch. As β nears 1, momentum drives a soft mode with 1 + push + 2 · lag steps, and keeps stable the
// modes with λ < 4 / (3 + push). So a lag gains speed at no cost in stability. What it costs is damping:
// stiff modes shrink by √lag an iteration, where without it they are gone in a few.

#include "rigidity/step_rules.hpp"

#include <algorithm>

namespace pliant::rigidity {
namespace {

/// The optimised gradient method of Kim and Fessler, damped so that modes up to λ = 1.08 die out.
constexpr double kPush = 0.7;
/// An odd number of passes turns a chequered field of rotations into its opposite, which takes λ towards 2.
constexpr double kPushAfterOddPasses = -1;

/// A frame that is still moving after this many iterations is held up by soft modes alone.
constexpr int kShortSolve = 16;
/// Most of the way to Polyak's heavy ball.
constexpr double kLag = 0.8;

/// Momentum makes soft modes swing, and a swing is slowest where it is furthest from its end. A step is also
/// short for a while after a reset. So the steps before it count too, and the longer, the longer the solve.
constexpr double kSolveMemory = kShortSolve;
constexpr double kAdjointMemory = 8;

/// Steps in floats go on at a few times less than this.
constexpr double kShortestStep = 4e-7;

/// A gradient is wanted to a few digits, where a frame is to five: this is its tolerance over the solve's.
constexpr double kLooserAdjoint = 500;
constexpr double kLoosestAdjoint = 5e-3;
/// Floats hold no more.
constexpr double kTightestAdjoint = 5e-4;

kernels::StepRule momentum_rule(const Plan& plan, int iteration, bool last) {
  if (!plan.target.rigid || !plan.options.accelerate) return {.last = last};
  if (iteration <= kShortSolve) return {.accelerate = true, .push = kPush, .last = last};
  return {.accelerate = true,
          .push = plan.options.local_iterations % 2 == 0 ? kPush : kPushAfterOddPasses,
          .lag = kLag,
          .memory = kSolveMemory,
          .last = last};
}

}  // namespace

kernels::StepRule solve_rule(const Plan& plan, double tolerance, int iteration, bool last) {
  kernels::StepRule rule = momentum_rule(plan, iteration, last);
  // A stiff part that soft ones hold turns more slowly by the contrast, so its steps understate its way.
  const double own =
      std::clamp(kShortestStep, plan.options.tolerance / plan.contrast, plan.options.tolerance);
  rule.tolerance = plan.options.tolerance == 0 ? -1 : std::min(tolerance, own);
  return rule;
}

std::vector<kernels::StepRule> solve_rules(const Plan& plan) {
  std::vector<kernels::StepRule> rules;
  for (int iteration = 1; iteration <= kShortSolve + 1; ++iteration) {
    rules.push_back(solve_rule(plan, plan.options.tolerance, iteration, false));
  }
  return rules;
}

kernels::StepRule adjoint_rule(const Plan& plan, int iteration, bool last) {
  kernels::StepRule rule = momentum_rule(plan, iteration, last);
  rule.tolerance = plan.options.tolerance == 0 ? kLoosestAdjoint
                                               : std::clamp(kLooserAdjoint * plan.options.tolerance,
                                                            kTightestAdjoint, kLoosestAdjoint);
  rule.memory = kAdjointMemory;
  rule.relative = true;
  return rule;
}

}  // namespace pliant::rigidity
