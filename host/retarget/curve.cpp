#include "retarget/curve.hpp"

#include <algorithm>
#include <limits>

namespace pliant::retargeting {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Quaternion quaternion_of(const Curve::Value& value) { return {value[3], {value[0], value[1], value[2]}}; }

}  // namespace

Curve::Curve(Index joint, Track::Property property, double tolerance)
    : track_{joint, property}, tolerance_(tolerance) {}

[[gnu::always_inline]] inline Vec3 Curve::way(const Value& from, const Value& to) const {
  if (track_.property != Track::Property::kRotation) {
    return {to[0] - from[0], to[1] - from[1], to[2] - from[2]};
  }
  // The series of 2 asin(s) / s, which up to a turn of 40° errs by less than a tenth of any useful tolerance.
  const Quaternion turn = quaternion_of(from).inverse() * quaternion_of(to);
  const double s = dot(turn.v, turn.v);
  if (s > 0.12) return {kInfinity, kInfinity, kInfinity};
  return std::copysign(2 + s * (1.0 / 3 + s * (3.0 / 20 + s * (5.0 / 56))), turn.w) * turn.v;
}

void Curve::reserve(std::size_t samples) {
  track_.times.reserve(samples);
  track_.values.reserve(samples * Track::width_of(track_.property));
}

void Curve::keep(const Sample& sample) {
  key_ = sample;
  track_.times.push_back(sample.time);
  for (std::size_t i = 0; i < Track::width_of(track_.property); ++i) track_.values.push_back(sample.value[i]);
  least_ = {-kInfinity, -kInfinity, -kInfinity};
  most_ = -least_;
}

void Curve::add(double time, Value value) {
  if (track_.times.empty()) return keep(last_ = {time, value});
  if (track_.property == Track::Property::kRotation &&
      quaternion_of(value).inner(quaternion_of(last_.value)) < 0) {
    for (double& part : value) part = -part;
  }
  double per_second = 1 / (time - key_.time);
  Vec3 slope = per_second * way(key_.value, value);
  bool passes = is_finite(slope);
  for (int a = 0; a < 3; ++a) passes = passes && slope[a] >= least_[a] && slope[a] <= most_[a];
  if (!passes && last_.time > key_.time) {
    keep(last_);
    per_second = 1 / (time - key_.time);
    slope = per_second * way(key_.value, value);
  }
  const double room = tolerance_ * per_second;
  for (int a = 0; a < 3; ++a) {
    least_[a] = std::max(least_[a], slope[a] - room);
    most_[a] = std::min(most_[a], slope[a] + room);
  }
  last_ = {time, value};
}

Track Curve::finish() {
  if (last_.time > key_.time && !(track_.times.size() == 1 && stays_near(track_, last_.value, tolerance_))) {
    keep(last_);
  }
  if (2 * track_.times.size() < track_.times.capacity()) {
    track_.times.shrink_to_fit();
    track_.values.shrink_to_fit();
  }
  return std::move(track_);
}

bool Curve::stays_near(const Track& track, const Value& value, double distance) const {
  const std::size_t width = Track::width_of(track.property);
  for (std::size_t first = 0; first < track.values.size(); first += width) {
    Value own{};
    std::copy_n(&track.values[first], width, own.begin());
    if (!(norm(way(own, value)) <= distance)) return false;
  }
  return true;
}

}  // namespace pliant::retargeting
