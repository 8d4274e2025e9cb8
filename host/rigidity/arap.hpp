#pragma once

#include <memory>

#include "rigidity/plan.hpp"

namespace pliant::rigidity {

/// The plan of an `Arap`, which only its handles move.
std::shared_ptr<const Plan> make_arap_plan(const Mesh& mesh, const RigidityOptions& options,
                                           const SeamHints& seams);

}  // namespace pliant::rigidity
