#pragma once

#include "pliant/rig.hpp"

namespace pliant::retargeting {

/// The first joint that is scaled unevenly and has a bone below it, or `kNoIndex`.
Index first_uneven(const Skeleton& skeleton);

}  // namespace pliant::retargeting
