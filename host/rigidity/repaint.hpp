#pragma once

#include <memory>

#include "rigidity/plan.hpp"

// Other rigidities for a plan that has been made. Both throw `InputError` for one whose weights are not the
// user's alone.

namespace pliant::rigidity {

std::shared_ptr<const Plan> repaint(const Plan& plan, const Weights& rigidity);

/// The plan for frames that each bring a rigidity of their own.
std::shared_ptr<const Plan> paint_by_frame(const Plan& plan);

}  // namespace pliant::rigidity
