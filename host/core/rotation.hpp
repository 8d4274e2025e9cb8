#pragma once

#include <cmath>

#include "pliant/geometry.hpp"

namespace pliant {

/// A unit quaternion. It and its negative are one rotation, reached the two ways round.
struct Rotation {
  double w = 1;
  Vec3 v{};

  /// By the best conditioned of the four formulas.
  static Rotation of(const Mat3& m) {
    const Vec3 skew{m.z.y - m.y.z, m.x.z - m.z.x, m.y.x - m.x.y};
    const double trace = m.x.x + m.y.y + m.z.z;
    const Mat3 sum = m + transpose(m) + (1 - trace) * Mat3{};
    Rotation best{1 + trace, skew};
    for (const Rotation& other :
         {Rotation{skew.x, sum.x}, Rotation{skew.y, sum.y}, Rotation{skew.z, sum.z}}) {
      if (other.inner(other) > best.inner(best)) best = other;
    }
    return best.unit();
  }

  /// The least turn that takes one unit vector to another; none if they are opposite.
  static Rotation between(const Vec3& from, const Vec3& to) {
    return Rotation{1 + dot(from, to), cross(from, to)}.unit();
  }

  Vec3 operator()(const Vec3& p) const { return p + 2 * cross(v, cross(v, p) + w * p); }
  [[nodiscard]] Mat3 matrix() const {
    return transpose({(*this)({1, 0, 0}), (*this)({0, 1, 0}), (*this)({0, 0, 1})});
  }
  /// One step from here to the rotation that is nearest to `m` (Müller et al. 2016).
  [[nodiscard]] Rotation towards(const Mat3& m) const {
    const Mat3 left = m * transpose(matrix());
    const Vec3 torque{left.z.y - left.y.z, left.x.z - left.z.x, left.y.x - left.x.y};
    return (Rotation{2 * std::abs(left.x.x + left.y.y + left.z.z), torque}.unit() * *this).unit();
  }

  [[nodiscard]] double inner(const Rotation& other) const { return w * other.w + dot(v, other.v); }
  [[nodiscard]] Rotation scaled(double s) const { return {s * w, s * v}; }
  [[nodiscard]] Rotation unit() const {
    return inner(*this) > 0 ? scaled(1 / std::sqrt(inner(*this))) : Rotation{};
  }
  [[nodiscard]] Rotation inverse() const { return {w, -v}; }
  /// The axis times the angle, which lies between 0 and 2π.
  [[nodiscard]] Vec3 vector() const { return 2 * std::atan2(norm(v), w) * normalized(v); }

  friend Rotation operator*(const Rotation& a, const Rotation& b) {
    return {a.w * b.w - dot(a.v, b.v), a.w * b.v + b.w * a.v + cross(a.v, b.v)};
  }
};

/// The turn about a vector by its length.
inline Mat3 rotation_by(const Vec3& vector) { return rotation_about(vector, norm(vector)); }

}  // namespace pliant
