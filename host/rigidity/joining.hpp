#pragma once

#include "pliant/backend.hpp"
#include "rigidity/plan.hpp"

namespace pliant::rigidity {

/// Whether a `JoinedWorkspace` solves so many frames of this plan in its one launch. The backend is settled.
bool is_joined(const Plan& plan, std::size_t frames, const Execution& execution);

}  // namespace pliant::rigidity
