#pragma once

#include "character/face/rig.hpp"

namespace pliant::character {

/// Fills the face's contacts, mouth and eyes. `open` is its driven skin.
void find_anatomy(const Model& model, const Region& open, Face& face);

/// Fills its bones, given how far each driven triangle is from the source's border.
void choose_bones(std::span<const double> from_border, Face& face);

}  // namespace pliant::character
