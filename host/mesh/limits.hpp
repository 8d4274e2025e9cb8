#pragma once

#include <cstddef>

namespace pliant {

inline constexpr std::size_t kMaxFaceCorners = 1'000'000;

}  // namespace pliant
