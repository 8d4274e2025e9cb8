#pragma once

#include "character/face/rig.hpp"

namespace pliant::character {

/// Fills the face's rims, mouth and eyes. `open` is its driven skin.
void find_features(const Model& model, const Region& open, FaceRig& face);

/// Fills its bones, given how far each driven triangle is from the source's border.
void choose_bones(std::span<const double> from_border, FaceRig& face);

}  // namespace pliant::character
