#pragma once

#include <optional>
#include <span>
#include <string>

#include "anatomy/limbs.hpp"
#include "contact/puppet.hpp"
#include "rigidity/plan.hpp"

namespace pliant::character {

struct ContactStage {
  /// Corrects each solved frame, and on a floor scales its travel by the legs.
  rigidity::Stage stage;
  /// Says what was found.
  std::string description;
};

/// Contact for a solved surface. `stance` is that of the model's, and `rest` has the target's vertices in the
/// user's units. Nothing if there is nothing to do, or if one of its feet has no counterpart.
std::optional<ContactStage> find_contact(const rigidity::Model& model, const anatomy::Stance& stance,
                                         std::span<const Vec3> rest, const contact::Wishes& wishes);

}  // namespace pliant::character
