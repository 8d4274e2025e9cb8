#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>

#pragma GCC visibility push(default)
namespace pliant {

/// Index of a vertex, face or corner. Offsets into batches of frames are `std::size_t`.
using Index = std::uint32_t;
inline constexpr Index kNoIndex = ~Index{0};

using Triangle = std::array<Index, 3>;

/// A point or direction. An array of them is laid out as x, y, z doubles with no padding.
struct Vec3 {
  double x = 0;
  double y = 0;
  double z = 0;

  constexpr double operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  constexpr double& operator[](int axis) { return axis == 0 ? x : axis == 1 ? y : z; }
  friend constexpr bool operator==(const Vec3&, const Vec3&) = default;
};

constexpr Vec3 operator+(const Vec3& a, const Vec3& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
constexpr Vec3 operator-(const Vec3& a, const Vec3& b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
constexpr Vec3 operator-(const Vec3& a) { return {-a.x, -a.y, -a.z}; }
constexpr Vec3 operator*(double s, const Vec3& a) { return {s * a.x, s * a.y, s * a.z}; }
constexpr Vec3 operator/(const Vec3& a, double s) { return {a.x / s, a.y / s, a.z / s}; }
constexpr Vec3& operator+=(Vec3& a, const Vec3& b) { return a = a + b; }
constexpr Vec3& operator-=(Vec3& a, const Vec3& b) { return a = a - b; }
constexpr double dot(const Vec3& a, const Vec3& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
constexpr Vec3 cross(const Vec3& a, const Vec3& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
inline double norm(const Vec3& a) { return std::sqrt(dot(a, a)); }
inline bool is_finite(const Vec3& a) {
  return std::isfinite(a.x) && std::isfinite(a.y) && std::isfinite(a.z);
}

/// The unit vector along `a`, or zero if `a` is zero.
inline Vec3 normalized(const Vec3& a) {
  const double length = norm(a);
  return length > 0 ? a / length : Vec3{};
}

/// A 3×3 matrix by rows; the identity by default.
struct Mat3 {
  Vec3 x{1, 0, 0};
  Vec3 y{0, 1, 0};
  Vec3 z{0, 0, 1};

  friend constexpr bool operator==(const Mat3&, const Mat3&) = default;
};

constexpr Vec3 operator*(const Mat3& m, const Vec3& v) { return {dot(m.x, v), dot(m.y, v), dot(m.z, v)}; }
constexpr Mat3 transpose(const Mat3& m) {
  return {{m.x.x, m.y.x, m.z.x}, {m.x.y, m.y.y, m.z.y}, {m.x.z, m.y.z, m.z.z}};
}
constexpr Mat3 operator*(const Mat3& a, const Mat3& b) {
  const Mat3 columns = transpose(b);
  return {columns * a.x, columns * a.y, columns * a.z};
}
constexpr double determinant(const Mat3& m) { return dot(m.x, cross(m.y, m.z)); }
constexpr Mat3 operator*(double s, const Mat3& m) { return {s * m.x, s * m.y, s * m.z}; }
constexpr Mat3 operator+(const Mat3& a, const Mat3& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
/// a bᵀ.
constexpr Mat3 outer(const Vec3& a, const Vec3& b) { return {a.x * b, a.y * b, a.z * b}; }
/// What carries normals where `m` carries tangents.
constexpr Mat3 cofactors(const Mat3& m) { return {cross(m.y, m.z), cross(m.z, m.x), cross(m.x, m.y)}; }
/// Not finite if `m` is singular.
constexpr Mat3 inverse(const Mat3& m) { return (1 / determinant(m)) * transpose(cofactors(m)); }

inline constexpr double kDegree = std::numbers::pi / 180;

/// The right-handed turn by `radians` about `axis`.
Mat3 rotation_about(const Vec3& axis, double radians);

/// The map p ↦ scale · rotation · p + translation.
struct Similarity {
  Mat3 rotation{};
  double scale = 1;
  Vec3 translation{};

  constexpr Vec3 operator()(const Vec3& p) const { return scale * (rotation * p) + translation; }
  friend constexpr bool operator==(const Similarity&, const Similarity&) = default;
};

/// The map p ↦ linear · p + translation.
struct Affine {
  Mat3 linear{};
  Vec3 translation{};

  constexpr Vec3 operator()(const Vec3& p) const { return linear * p + translation; }
  friend constexpr bool operator==(const Affine&, const Affine&) = default;
};

/// `b`, and then `a`.
constexpr Affine operator*(const Affine& a, const Affine& b) {
  return {a.linear * b.linear, a(b.translation)};
}
constexpr Affine inverse(const Affine& map) {
  const Mat3 linear = inverse(map.linear);
  return {linear, -(linear * map.translation)};
}
/// False too for a map that is not finite.
inline bool is_invertible(const Affine& map) {
  const auto [linear, translation] = inverse(map);
  return is_finite(linear.x + linear.y + linear.z + translation);
}

}  // namespace pliant
#pragma GCC visibility pop
