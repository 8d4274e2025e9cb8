#pragma once

#include <cmath>

#include "pliant/geometry.hpp"

#pragma GCC visibility push(default)
namespace pliant {

/// A rotation, as a unit quaternion. It and its negative are one rotation, reached the two ways round.
struct Quaternion {
  double w = 1;
  Vec3 v{};

  /// Of a rotation matrix.
  static Quaternion of(const Mat3& m) { return multiple_of(m).unit(); }
  /// The same at some length, by the best conditioned of the four formulas.
  static constexpr Quaternion multiple_of(const Mat3& m) {
    const Vec3 skew{m.z.y - m.y.z, m.x.z - m.z.x, m.y.x - m.x.y};
    const double trace = m.x.x + m.y.y + m.z.z;
    const Mat3 sum = m + transpose(m) + (1 - trace) * Mat3{};
    const auto longer = [](const Quaternion& a, const Quaternion& b) {
      return b.inner(b) > a.inner(a) ? b : a;
    };
    return longer(longer({1 + trace, skew}, {skew.x, sum.x}), longer({skew.y, sum.y}, {skew.z, sum.z}));
  }
  /// The least turn that takes one unit vector to another; none if they are opposite.
  static Quaternion between(const Vec3& from, const Vec3& to) {
    return Quaternion{1 + dot(from, to), cross(from, to)}.unit();
  }

  constexpr Vec3 operator()(const Vec3& p) const { return p + 2 * cross(v, cross(v, p) + w * p); }
  /// The length plays no part, so files' rounded and blended quaternions give true rotations.
  [[nodiscard]] constexpr Mat3 matrix() const {
    const double s = inner(*this) > 0 ? 2 / inner(*this) : 0;
    const auto& [x, y, z] = v;
    return {{1 - s * (y * y + z * z), s * (x * y - w * z), s * (x * z + w * y)},
            {s * (x * y + w * z), 1 - s * (x * x + z * z), s * (y * z - w * x)},
            {s * (x * z - w * y), s * (y * z + w * x), 1 - s * (x * x + y * y)}};
  }
  /// One step from here to the rotation that is nearest to `m` (Müller et al. 2016).
  [[nodiscard]] Quaternion towards(const Mat3& m) const;

  [[nodiscard]] constexpr double inner(const Quaternion& other) const {
    return w * other.w + dot(v, other.v);
  }
  [[nodiscard]] constexpr Quaternion scaled(double s) const { return {s * w, s * v}; }
  [[nodiscard]] Quaternion unit() const {
    return inner(*this) > 0 ? scaled(1 / std::sqrt(inner(*this))) : Quaternion{};
  }
  [[nodiscard]] constexpr Quaternion inverse() const { return {w, -v}; }
  /// The axis times the angle, which lies between 0 and 2π.
  [[nodiscard]] Vec3 vector() const { return 2 * std::atan2(norm(v), w) * normalized(v); }

  friend constexpr Quaternion operator*(const Quaternion& a, const Quaternion& b) {
    return {a.w * b.w - dot(a.v, b.v), a.w * b.v + b.w * a.v + cross(a.v, b.v)};
  }
  friend constexpr bool operator==(const Quaternion&, const Quaternion&) = default;
};

/// The turn about a vector by its length.
inline Mat3 rotation_by(const Vec3& vector) { return rotation_about(vector, norm(vector)); }

constexpr Mat3 scaling_by(const Vec3& scale) { return {{scale.x, 0, 0}, {0, scale.y, 0}, {0, 0, scale.z}}; }

/// A scale along the axes, then a rotation, then a translation.
struct Transform {
  Vec3 translation{};
  Quaternion rotation{};
  Vec3 scale{1, 1, 1};

  /// Any shear is lost. A mirror image gets a negative scale along x.
  static Transform of(const Affine& map);

  [[nodiscard]] constexpr Affine matrix() const {
    const auto scaled = [this](const Vec3& row) {
      return Vec3{row.x * scale.x, row.y * scale.y, row.z * scale.z};
    };
    const Mat3 turn = rotation.matrix();
    return {{scaled(turn.x), scaled(turn.y), scaled(turn.z)}, translation};
  }
  friend constexpr bool operator==(const Transform&, const Transform&) = default;
};

}  // namespace pliant
#pragma GCC visibility pop
