#pragma once

#include <cstddef>

namespace pliant::io::bvh {

inline constexpr std::size_t kMostFileBytes = std::size_t{4} << 30U;
/// Frames times channels. An hour of 180 joints at 120 frames a second has fewer.
inline constexpr std::size_t kMostNumbers = 250'000'000;

}  // namespace pliant::io::bvh
