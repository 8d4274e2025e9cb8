#pragma once

#include <cstddef>

#include "examples/skeletons.hpp"

namespace pliant::examples {

/// `person` with a skinned mesh of capsules. `girth` is 1 for a slim trunk, and `cell` is about the length of
/// an edge. The build has to have its names.
Asset with_flesh(Asset person, double girth = 1, double cell = 0.04);

/// A loop at 30 frames a second for a person in a T. It starts with the arms hanging at the sides, and in the
/// middle the hands meet before the chest.
Clip clap(const Asset& person, std::size_t frames);

}  // namespace pliant::examples
