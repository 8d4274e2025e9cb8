#include "rig/euler.hpp"

#include <cmath>

namespace pliant::rig {

Vec3 euler_angles(const Mat3& rotation, const EulerOrder& order, const Vec3& before) {
  // In gimbal lock the first and the last axis are one, and the first angle may stay as it was. This is what
  // a file's floats leave of the cosine there.
  constexpr double kLocked = 1e-6;
  const std::array m{rotation.x, rotation.y, rotation.z};
  const int i = order[0];
  const int j = order[1];
  const int k = order[2];
  const double sign = j == (i + 1) % 3 ? 1 : -1;
  const double cosine = std::hypot(m[j][k], m[k][k]);
  const double first = cosine < kLocked ? before.x * kDegree : std::atan2(-sign * m[j][k], m[k][k]);
  // The last angle is what the first leaves, which keeps their product exact near the lock.
  const Vec3 without_first = std::cos(first) * m[j] + sign * std::sin(first) * m[k];
  const Vec3 angles =
      Vec3{first, std::atan2(sign * m[i][k], cosine), std::atan2(sign * without_first[i], without_first[j])} /
      kDegree;
  const auto unwound = [&](Vec3 turns) {
    for (int a = 0; a < 3; ++a) turns[a] += 360 * std::round((before[a] - turns[a]) / 360);
    return turns;
  };
  const Vec3 one = unwound(angles);
  const Vec3 other = unwound({angles.x + 180, 180 - angles.y, angles.z + 180});
  return norm(one - before) <= norm(other - before) ? one : other;
}

}  // namespace pliant::rig
