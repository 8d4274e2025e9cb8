#pragma once

#include <string>

#include "anatomy/stance.hpp"

namespace pliant::contact {

/// Fills `tables.ground`, and scales the travel by the legs. Says what it found.
std::string compile_ground(const Model& model, const Stance& stance, kernels::TargetTables& tables);

}  // namespace pliant::contact
