#pragma once

#include <cstddef>

#include "pliant/geometry.hpp"

namespace pliant::kernels {

/// Points as doubles, or as three floats each. Both are null for none.
template <class Wide, class Narrow>
struct PointArray {
  Wide* wide = nullptr;
  Narrow* narrow = nullptr;

  constexpr explicit operator bool() const { return wide != nullptr || narrow != nullptr; }
  constexpr Vec3 operator[](std::size_t i) const {
    return wide != nullptr ? wide[i] : Vec3{narrow[3 * i], narrow[3 * i + 1], narrow[3 * i + 2]};
  }
  constexpr void set(std::size_t i, const Vec3& p) const {
    if (wide != nullptr) {
      wide[i] = p;
      return;
    }
    narrow[3 * i] = static_cast<float>(p.x);
    narrow[3 * i + 1] = static_cast<float>(p.y);
    narrow[3 * i + 2] = static_cast<float>(p.z);
  }
};
using PointsIn = PointArray<const Vec3, const float>;
using PointsOut = PointArray<Vec3, float>;

}  // namespace pliant::kernels
