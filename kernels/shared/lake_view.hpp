#pragma once

#include "creatures.hpp"

namespace pliant::kernels::fast {

/// A lake's arrays, in the backend's own memory.
struct LakeView {
  const PartTable* parts;
  const float* part_points;
  const Species* species;
  const Joint* joints;
  const Space* spaces;
  const Member* members;
  const Order* orders;
  const Vec3* path_points;
  RootState* roots;
  JointState* states;
};

}  // namespace pliant::kernels::fast
