#pragma once

#include <Eigen/Geometry>

#include "playback.hpp"

namespace pliant::kernels::reference {

/// A curve's value as glTF 2.0 defines it, with zeros after its own numbers.
Eigen::Vector4d curve_at(const ClipTables& clip, const ClipTables::Curve& curve, double time);

}  // namespace pliant::kernels::reference
