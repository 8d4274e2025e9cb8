#pragma once

#include <vector>

#include "anatomy/head/head.hpp"

namespace pliant::character {

/// For each node, from -1 where it goes with the lower lip to 1 where it goes with the upper. Lips that touch
/// are told apart along the skin.
std::vector<double> sides_of_mouth(const anatomy::Head& head);

}  // namespace pliant::character
