#pragma once

#include <span>

#include "pliant/geometry.hpp"

namespace pliant::morph {

/// Each goal in turn moves to the nearest point that holds none, if that is nearer than its own or it has no
/// point yet. This is the one move that may reach far beyond a cell. `points` have to be in tree order, and
/// `held` has each one's goal or `kNoIndex`.
void take_free_points(std::span<const Vec3> points, std::span<const Vec3> goals, std::span<Index> held);

}  // namespace pliant::morph
