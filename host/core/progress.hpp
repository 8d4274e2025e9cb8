#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "pliant/geometry.hpp"

namespace pliant {

/// From 0 in the first frame to 1 in the last. A single frame is the last.
inline double progress_at(std::size_t frame, std::size_t frames) {
  return frames == 1 ? 1 : static_cast<double>(frame) / static_cast<double>(frames - 1);
}

/// `progress_at` for up to `count` frames from `first` on.
inline std::vector<double> progress_of(std::size_t first, std::size_t count, std::size_t frames) {
  std::vector<double> amounts(std::min(count, frames - first));
  for (std::size_t f = 0; f < amounts.size(); ++f) amounts[f] = progress_at(first + f, frames);
  return amounts;
}

/// The seconds at which `count` frames from `first` on are shown.
inline std::vector<double> times_of(std::size_t first, std::size_t count, double fps) {
  std::vector<double> times(count);
  for (std::size_t f = 0; f < count; ++f) times[f] = static_cast<double>(first + f) / fps;
  return times;
}

/// Exact at both ends.
constexpr Vec3 lerp(const Vec3& from, const Vec3& to, double t) { return (1 - t) * from + t * to; }

}  // namespace pliant
