#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "rigidity/plan.hpp"

namespace pliant::rigidity {

/// Throws `InputError` if some piece has nothing to hold it.
void check_held(const Plan& plan);

/// The plan with only those of its handles for which `held` is not 0. The others' nodes are solved for, by
/// rows that are added to its factor. Throws `InputError` if that leaves a piece with nothing to hold it.
std::shared_ptr<const Plan> release_handles(const Plan& plan, std::span<const std::uint8_t> held);

}  // namespace pliant::rigidity
