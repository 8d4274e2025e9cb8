#pragma once

#include "core/fail.hpp"

namespace pliant {

constexpr bool is_frame_rate(double fps) { return fps >= 1e-3 && fps <= 1e6; }

inline void check_fps(double fps) {
  if (!is_frame_rate(fps)) fail("the frame rate is {}; it must lie between 0.001 and 1000000", fps);
}

}  // namespace pliant
