#pragma once

#include <vector>

#include "retarget/figure.hpp"

namespace pliant::retargeting {

/// A point that moves with one joint.
struct Sole {
  Index joint = 0;
  /// From the joint, in its axes and in metres.
  Vec3 offset{};
};

/// The few points of a figure's feet of which one is lowest however they are tilted. Without a mesh, they are
/// under its heels and toes.
std::vector<Sole> soles_of(const Asset& asset, const Figure& figure);

/// How far below the hips the lowest is, in a pose whose pelvis has them at `hips`.
double depth_of(std::span<const Sole> soles, const Transforms& pose, const Vec3& hips);

}  // namespace pliant::retargeting
