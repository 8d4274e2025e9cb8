#pragma once

#include "pliant/asset.hpp"

// The skeletons that are used where none is given. They have HumanIK's names, which engines recognise, and
// each bone's y axis runs along it.

namespace pliant::rigging {

Asset stock_person();
Asset stock_quadruped();

}  // namespace pliant::rigging
