#pragma once

#include <span>

#include "character/face/pair.hpp"

namespace pliant::character {

/// Gives the target's nodes around one eye their shares of its lids' motion, and the lifts that keep them in
/// front of the eye. Lifts are in the head's coordinates.
void hang_lids(const FacePair& pair, std::size_t eye, std::span<FaceTables::Vertex> nodes);

/// How far forward a rim's upper edge is of its lower at a station, over their gap.
double slope_of(const Rim& rim, std::size_t station);

}  // namespace pliant::character
