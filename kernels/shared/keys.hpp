#pragma once

#include <array>
#include <cstddef>

#include "playback.hpp"

// The one way to sample a track, on the host and on a GPU.

namespace pliant::kernels::fast {

/// A property's numbers come first.
using Value = std::array<double, 4>;

struct Keys {
  Track::Property property;
  Track::Interpolation interpolation;
  std::size_t count;
  const double* times;
  const double* values;

  /// `part` is 1 for the key's own value; on a cubic track, 0 and 2 are the slopes into it and out of it.
  [[nodiscard]] constexpr Value value(std::size_t key, std::size_t part = 1) const {
    const std::size_t width = Track::width_of(property);
    const double* const at =
        values + width * (interpolation == Track::Interpolation::kCubic ? 3 * key + part : key);
    if (width == 1) return {at[0], 0, 0, 0};
    return {at[0], at[1], at[2], width == 4 ? at[3] : 0};
  }
  /// How many keys are at `time` or before it.
  [[nodiscard]] constexpr std::size_t up_to(double time) const {
    std::size_t first = 0;
    for (std::size_t left = count; left > 1; left -= left / 2) {
      first += times[first + left / 2] <= time ? left / 2 : 0;
    }
    return first + (times[first] <= time ? 1 : 0);
  }
};

constexpr Keys keys_of(const ClipTables::Curve& curve, const double* times, const double* values) {
  return {curve.property, curve.interpolation, curve.keys, times + curve.first_time,
          values + curve.first_value};
}

constexpr Value mixed(double s, const Value& a, double t, const Value& b) {
  return {s * a[0] + t * b[0], s * a[1] + t * b[1], s * a[2] + t * b[2], s * a[3] + t * b[3]};
}

/// The short way round. The weights sin(tθ) / sin θ are power series in cos θ − 1 (Eberly, "A Fast and
/// Accurate Algorithm for Computing SLERP", 2011). Between a clip's keys, a few terms give all their digits.
constexpr Value slerp(const Value& a, const Value& b, double t) {
  const double cosine = a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3];
  const double sign = cosine < 0 ? -1 : 1;
  const double x = sign * cosine < 1 ? sign * cosine - 1 : 0;
  const double s = 1 - t;
  double from = s;
  double to = t;
  // Each term is positive, and at most half of the one before.
  double from_term = s;
  double to_term = t;
  for (int term = 1; from_term + to_term > 1e-16; ++term) {
    const auto i = static_cast<double>(term);
    const double factor = x / (i * (2 * i + 1));
    from += from_term *= factor * (s * s - i * i);
    to += to_term *= factor * (t * t - i * i);
  }
  return mixed(from, a, sign * to, b);
}

constexpr Value sampled(const Keys& keys, double time) {
  const double slack = kSameTime * (time < 0 ? -time : time);
  const std::size_t next = keys.up_to(time + slack);
  if (next == 0) return keys.value(0);
  const std::size_t key = next - 1;
  const double since = time - keys.times[key];
  if (next == keys.count || since <= slack || keys.interpolation == Track::Interpolation::kStep) {
    return keys.value(key);
  }
  const double span = keys.times[next] - keys.times[key];
  const double t = since / span;
  const Value from = keys.value(key);
  const Value to = keys.value(next);
  if (keys.interpolation == Track::Interpolation::kLinear) {
    // As a step from the first, so that between equal keys nothing changes at all.
    return keys.property == Track::Property::kRotation ? slerp(from, to, t)
                                                       : mixed(1, from, t, mixed(1, to, -1, from));
  }
  const double eased = t * t * (3 - 2 * t);
  return mixed(1, mixed(1 - eased, from, eased, to), span * t * (1 - t),
               mixed(1 - t, keys.value(key, 2), -t, keys.value(next, 0)));
}

/// Gives a track's target its value.
constexpr void assign(Track::Property property, Index target, const Value& value, Transform* joints,
                      double* weights) {
  const Vec3 three{value[0], value[1], value[2]};
  switch (property) {
    case Track::Property::kTranslation:
      joints[target].translation = three;
      break;
    case Track::Property::kRotation:
      joints[target].rotation = {value[3], three};
      break;
    case Track::Property::kScale:
      joints[target].scale = three;
      break;
    case Track::Property::kWeight:
      weights[target] = value[0];
      break;
  }
}

}  // namespace pliant::kernels::fast
