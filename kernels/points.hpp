#pragma once

#include <cstddef>
#include <type_traits>

#include "pliant/frames.hpp"

namespace pliant::kernels {

/// Points as three numbers each.
template <class Number>
struct Coordinates {
  Number* data = nullptr;

  constexpr Vec3 operator[](std::size_t i) const { return {data[3 * i], data[3 * i + 1], data[3 * i + 2]}; }
  constexpr void set(std::size_t i, const Vec3& p) const {
    data[3 * i] = static_cast<Number>(p.x);
    data[3 * i + 1] = static_cast<Number>(p.y);
    data[3 * i + 2] = static_cast<Number>(p.z);
  }
};

/// Points as doubles, or as three floats each. Both are null for none.
template <class Wide, class Narrow>
struct PointArray {
  Wide* wide = nullptr;
  Narrow* narrow = nullptr;
  /// Only the CUDA backend is given such points.
  bool on_device = false;

  constexpr explicit operator bool() const { return wide != nullptr || narrow != nullptr; }
  constexpr Vec3 operator[](std::size_t i) const {
    return wide != nullptr ? wide[i] : Coordinates<Narrow>{narrow}[i];
  }
  constexpr void set(std::size_t i, const Vec3& p) const {
    if (wide != nullptr) {
      wide[i] = p;
    } else {
      Coordinates<Narrow>{narrow}.set(i, p);
    }
  }
  /// The points from `first` on.
  [[nodiscard]] constexpr PointArray from(std::size_t first) const {
    return {wide != nullptr ? wide + first : nullptr, narrow != nullptr ? narrow + 3 * first : nullptr,
            on_device};
  }

  /// Calls `work` with `Coordinates` of the right type, so that a loop in it has no branch on that.
  template <class Work>
  decltype(auto) visit(const Work& work) const {
    using Double = std::conditional_t<std::is_const_v<Wide>, const double, double>;
    static_assert(sizeof(Wide) == 3 * sizeof(double));
    if (wide != nullptr) return work(Coordinates<Double>{reinterpret_cast<Double*>(wide)});
    return work(Coordinates<Narrow>{narrow});
  }
  [[nodiscard]] auto* address() const {
    using Byte = std::conditional_t<std::is_const_v<Wide>, const std::byte, std::byte>;
    return wide != nullptr ? reinterpret_cast<Byte*>(wide) : reinterpret_cast<Byte*>(narrow);
  }
  [[nodiscard]] constexpr std::size_t bytes(std::size_t count) const {
    return count * (wide != nullptr ? sizeof(Wide) : 3 * sizeof(Narrow));
  }
  /// Points of the same type at an address on the device.
  template <class Byte>
  [[nodiscard]] PointArray like(Byte* device) const {
    if (wide != nullptr) return {reinterpret_cast<Wide*>(device), nullptr, true};
    return {nullptr, reinterpret_cast<Narrow*>(device), true};
  }
};
using PointsIn = PointArray<const Vec3, const float>;
using PointsOut = PointArray<Vec3, float>;

/// None for a view that is empty.
template <class Void>
auto points_of(const BasicFrameView<Void>& view) {
  std::conditional_t<std::is_const_v<Void>, PointsIn, PointsOut> points;
  if (view.points() == 0) return points;
  if (view.scalar == Scalar::kDouble) points.wide = static_cast<decltype(points.wide)>(view.data);
  if (view.scalar == Scalar::kFloat) points.narrow = static_cast<decltype(points.narrow)>(view.data);
  points.on_device = view.place == Place::kDevice;
  return points;
}

}  // namespace pliant::kernels
