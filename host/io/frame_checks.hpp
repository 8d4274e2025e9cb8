#pragma once

#include <algorithm>
#include <span>
#include <string>

#include "core/fail.hpp"
#include "pliant/geometry.hpp"

namespace pliant::io {

inline void check_fps(double fps) {
  if (!(fps >= 1e-3 && fps <= 1e6)) fail("the frame rate is {}; it must lie between 0.001 and 1000000", fps);
}

inline void check_finite(std::span<const Vec3> positions, const std::string& file, std::size_t frame) {
  const auto bad =
      std::find_if(positions.begin(), positions.end(), [](const Vec3& p) { return !is_finite(p); });
  if (bad != positions.end()) {
    fail("{}: vertex {} of frame {} is NaN or infinite", file, bad - positions.begin(), frame);
  }
}

}  // namespace pliant::io
