#include "scene/track.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pliant::scene {
namespace {

/// The harmonic mean of the slopes on either side, or 0 at an extremum (Fritsch and Butland 1984).
double slope_at(const Track& track, std::size_t key, std::size_t i) {
  if (key == 0 || key + 1 == track.keys.size()) return 0;
  const auto secant = [&](std::size_t k) {
    return (track.values[k + 1][i] - track.values[k][i]) / (track.keys[k + 1].time - track.keys[k].time);
  };
  const double before = secant(key - 1);
  const double after = secant(key);
  return before * after > 0 ? 2 * before * after / (before + after) : 0;
}

/// The share of a linear blend that keeps a quaternion turning at a constant speed.
double spherical_share(const std::vector<double>& a, const std::vector<double>& b, double t) {
  const double angle = std::acos(std::min(1.0, std::inner_product(a.begin(), a.end(), b.begin(), 0.0)));
  return angle < 1e-6 ? t : std::sin(t * angle) / (std::sin(t * angle) + std::sin((1 - t) * angle));
}

}  // namespace

Segment segment_at(const std::vector<Key>& keys, double time) {
  // A frame that falls on a key reaches it, however its time was rounded.
  const auto next =
      static_cast<std::size_t>(std::partition_point(keys.begin(), keys.end(),
                                                    [&](const Key& key) { return key.time <= time + 1e-9; }) -
                               keys.begin());
  if (next == 0) return {};
  const auto [from, interpolation] = keys[next - 1];
  if (next == keys.size() || interpolation == Interpolation::kStep) return {next - 1, next - 1, 0};
  return {next - 1, next, std::max(0.0, (time - from) / (keys[next].time - from))};
}

std::vector<double> Track::at(double time) const {
  const auto [from, to, t] = segment_at(keys, time);
  std::vector<double> value = values[from];
  const double share = value.size() == 4 ? spherical_share(value, values[to], t) : t;
  const double length = keys[to].time - keys[from].time;
  for (std::size_t i = 0; i < value.size(); ++i) {
    const double rise = values[to][i] - value[i];
    value[i] +=
        keys[from].interpolation != Interpolation::kSmooth
            ? share * rise
            : t * t * (3 - 2 * t) * rise +
                  length * t * (1 - t) * ((1 - t) * slope_at(*this, from, i) - t * slope_at(*this, to, i));
  }
  return value;
}

Affine Motion::at(double time) const {
  const std::vector<double> t = translation.at(time);
  const std::vector<double> r = rotation.at(time);
  const std::vector<double> s = scale.at(time);
  const Vec3 axis{r[0], r[1], r[2]};
  const Mat3 turn = r.size() == 4 ? rotation_about(axis, 2 * std::atan2(norm(axis), r[3]))
                                  : rotation_about({0, 0, 1}, kDegree * axis.z) *
                                        rotation_about({0, 1, 0}, kDegree * axis.y) *
                                        rotation_about({1, 0, 0}, kDegree * axis.x);
  return {turn * Mat3{{s[0], 0, 0}, {0, s[1], 0}, {0, 0, s[2]}}, {t[0], t[1], t[2]}};
}

}  // namespace pliant::scene
