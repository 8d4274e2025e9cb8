#pragma once

#include <vector>

#include "skin/shapes.hpp"

namespace pliant::skinning {

/// Recombines shapes so that they give the same frames with weights from 0 to 1, as some players clamp any
/// others. That may take one more shape. `normal_offsets`, which are shapes × normals, are recombined alike.
void make_weights_positive(Shapes& shapes, std::vector<Vec3>& normal_offsets);

}  // namespace pliant::skinning
