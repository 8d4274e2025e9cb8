#pragma once

#include "rigidity.hpp"
#include "rigidity/plan.hpp"

// How each global step is taken and judged. A rule depends on the plan and on the iteration's number, from 1,
// and so is the same for a frame in any batch.

namespace pliant::rigidity {

/// `tolerance` takes the place of the plan's if it is tighter.
kernels::StepRule solve_rule(const Plan& plan, double tolerance, int iteration, bool last);
/// Those of a solve, as `kernels::JoinedMesh` takes them.
std::vector<kernels::StepRule> solve_rules(const Plan& plan);
kernels::StepRule adjoint_rule(const Plan& plan, int iteration, bool last);

}  // namespace pliant::rigidity
