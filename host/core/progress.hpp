#pragma once

#include <cstddef>

namespace pliant {

/// From 0 in the first frame to 1 in the last. A single frame is the last.
inline double progress_at(std::size_t frame, std::size_t frames) {
  return frames == 1 ? 1 : static_cast<double>(frame) / static_cast<double>(frames - 1);
}

}  // namespace pliant
