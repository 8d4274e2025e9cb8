#pragma once

#include <cstddef>

#include "pliant/asset.hpp"

// The parts of `validate`. Each throws `InputError`, and leaves it to its caller to name the asset.

namespace pliant::rig {

/// What sampling needs, which costs the same for any number of keys.
void check_sizes(const Track& track, std::size_t joints, std::size_t blendshapes);
void check(const Clip& clip, std::size_t joints, std::size_t blendshapes);
/// Their indices lie from `first` up to `end`.
void check(const Offsets& offsets, std::size_t first, std::size_t end);

}  // namespace pliant::rig
