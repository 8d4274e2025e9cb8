#pragma once

#include <functional>

#include "mesh/bounds.hpp"
#include "pliant/mesh.hpp"

namespace pliant::examples {

/// Quads on the surface where a signed distance is zero, one vertex in each grid cell that it crosses
/// (Gibson's surface nets). `box` has to contain the surface with a cell to spare.
Mesh isosurface(const std::function<double(const Vec3&)>& distance, const Bounds& box, double cell);

}  // namespace pliant::examples
