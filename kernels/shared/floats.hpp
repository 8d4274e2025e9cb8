#pragma once

#include <array>

#include "pliant/geometry.hpp"

namespace pliant::kernels::fast {

using Float3 = std::array<float, 3>;

/// One vector load on a GPU. As a point, its last entry is 0.
struct alignas(16) Float4 : std::array<float, 4> {};

constexpr Float3 narrowed(const Vec3& p) {
  return {static_cast<float>(p.x), static_cast<float>(p.y), static_cast<float>(p.z)};
}

constexpr Float4 padded(const Vec3& p) {
  return {{static_cast<float>(p.x), static_cast<float>(p.y), static_cast<float>(p.z), 0}};
}

}  // namespace pliant::kernels::fast
