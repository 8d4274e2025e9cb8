#pragma once

#include "creature/geos.hpp"

namespace pliant::creature {

/// One smooth, evenly sampled ring around the drawing's main figure, about the origin and with a longest side
/// of 1. Throws `InputError`, saying why there is none.
Line trace_outline(const Drawing& drawing, Notes& notes);

}  // namespace pliant::creature
