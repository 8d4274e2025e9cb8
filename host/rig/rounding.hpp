#pragma once

#include <cmath>
#include <span>

#include "mesh/bounds.hpp"
#include "pliant/mesh.hpp"

// How files round an asset's numbers. A fit rounds its own in the same way, so that the error which it
// reports is the file's.

namespace pliant::rig {

/// The steps from 0 to 1 of a quaternion that is stored in 16 bits a part.
inline constexpr double kRotationSteps = 32767;
/// The same for a weight that is stored in a byte.
inline constexpr int kWeightSteps = 255;

/// The nearest multiple of `step`, or the value itself if that is 0.
inline double rounded(double value, double step) {
  return step > 0 ? std::nearbyint(value / step) * step : value;
}

inline Vec3 rounded(const Vec3& p, double step) {
  return {rounded(p.x, step), rounded(p.y, step), rounded(p.z, step)};
}

inline Vec3 as_floats(const Vec3& p) {
  // Without `volatile`, GCC 12's vectoriser drops a pair of conversions to float and back.
  const auto narrow = [](double value) {
    const volatile auto stored = static_cast<float>(value);
    return double{stored};
  };
  return {narrow(p.x), narrow(p.y), narrow(p.z)};
}

/// The largest power of two that is no more than this.
inline double power_below(double value) { return std::exp2(std::floor(std::log2(value))); }

/// The power of two that a compressed file rounds this mesh's lengths to multiples of.
inline double step_for(std::span<const Vec3> positions) {
  const double size = diagonal(positions);
  return size > 1e-20 ? power_below(size * 0x1p-14) : 0;
}

/// Where a mesh's node goes. Floats would blur a mesh that lies many times its size from the origin.
inline Vec3 origin_for(std::span<const Vec3> positions) {
  constexpr double kFar = 16;
  Bounds bounds;
  bounds.add(positions);
  const Vec3 centre = bounds.centre();
  if (!(norm(centre) > kFar * bounds.diagonal() && norm(centre) < 1e38)) return {};
  // Many programs hold a node's translation as floats too.
  const Vec3 narrow = as_floats(centre);
  return norm(narrow - centre) <= kFar * bounds.diagonal() ? narrow : centre;
}

}  // namespace pliant::rig
