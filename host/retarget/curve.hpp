#pragma once

#include <array>

#include "pliant/rig.hpp"

namespace pliant::retargeting {

/// Makes a linear track of a joint from samples at rising times, and keeps only the keys that it needs to
/// pass near them all. It takes constant time for a sample, by the swinging door of Bristol (1990): the
/// slopes from the last key that pass all the samples since are a box, which each further sample narrows.
class Curve {
 public:
  using Value = std::array<double, 4>;

  /// `tolerance` is in radians for a rotation, and else in the track's own numbers.
  Curve(Index joint, Track::Property property, double tolerance);

  /// Makes room for a key at each of so many samples, which a capture needs.
  void reserve(std::size_t samples);
  void add(double time, Value value);
  /// A track that never moves has one key.
  Track finish();

  /// Whether all the keys of a track of its kind lie this near to a value.
  [[nodiscard]] bool stays_near(const Track& track, const Value& value, double distance) const;

 private:
  struct Sample {
    double time = 0;
    Value value{};
  };

  /// The way from one value to another, in which the track is linear. Not finite if it is too long to tell.
  [[nodiscard]] Vec3 way(const Value& from, const Value& to) const;
  void keep(const Sample& sample);

  Track track_;
  double tolerance_;
  Sample key_;
  Sample last_;
  Vec3 least_;
  Vec3 most_;
};

}  // namespace pliant::retargeting
