#pragma once

#include <span>
#include <string>

#include "anatomy/limbs.hpp"
#include "rigidity/plan.hpp"

namespace pliant::contact {

struct Grounding {
  /// Stands each solved frame on the floor, and scales its travel by the legs.
  rigidity::Stage stage;
  /// Says what was found.
  std::string description;
};

/// `stance` is that of the model's surface, and `rest` has the target's vertices in the user's units.
Grounding find_grounding(const rigidity::Model& model, const anatomy::Stance& stance,
                         std::span<const Vec3> rest);

}  // namespace pliant::contact
