#pragma once

#include "points.hpp"

namespace pliant {

/// Copies points between views on the host, each of floats or doubles.
inline void convert_frames(ConstFrameView from, FrameView to) {
  kernels::points_of(from).visit([&](auto source) {
    kernels::points_of(to).visit([&](auto target) {
      for (std::size_t i = 0, count = from.points(); i < count; ++i) target.set(i, source[i]);
    });
  });
}

}  // namespace pliant
