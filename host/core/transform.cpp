#include "pliant/transform.hpp"

#include <array>

namespace pliant {

Quaternion Quaternion::towards(const Mat3& m) const {
  const Mat3 left = m * transpose(matrix());
  const Vec3 torque{left.z.y - left.y.z, left.x.z - left.z.x, left.y.x - left.x.y};
  return (Quaternion{2 * std::abs(left.x.x + left.y.y + left.z.z), torque}.unit() * *this).unit();
}

Transform Transform::of(const Affine& map) {
  const Mat3 columns = transpose(map.linear);
  const Vec3 scale{(determinant(columns) < 0 ? -1 : 1) * norm(columns.x), norm(columns.y), norm(columns.z)};
  std::array axes{columns.x, columns.y, columns.z};
  for (int a = 0; a < 3; ++a) axes[a] = scale[a] != 0 ? axes[a] / scale[a] : Vec3{};
  // An axis that is scaled to nothing has no direction, so the others give it one.
  for (int a = 0; a < 3; ++a) {
    if (scale[a] != 0) continue;
    const Vec3& next = axes[(a + 1) % 3];
    const Vec3& last = axes[(a + 2) % 3];
    const Vec3 known = next + last;
    const Vec3 across = cross(known, std::abs(known.x) < 0.5 ? Vec3{1, 0, 0} : Vec3{0, 1, 0});
    if (known == Vec3{}) return {map.translation, {}, scale};
    axes[a] = normalized(next != Vec3{} && last != Vec3{} ? cross(next, last) : across);
  }
  return {map.translation, Quaternion::of(transpose({axes[0], axes[1], axes[2]})), scale};
}

}  // namespace pliant
