#pragma once

#include <vector>

#include "anatomy/body/course.hpp"
#include "anatomy/body/solid.hpp"

// What stands upright in a solid, level by level. Coordinates are those of a `Physique`.

namespace pliant::anatomy {

/// The middle of a leg or a trunk at each level, from the floor or the hips upwards.
class Column {
 public:
  /// Follows the deepest part from `start`, down to `bottom` and up to `top`. With a `side` of 1 or -1, x = 0
  /// counts as the outside, which parts legs that touch.
  Column(const Solid& solid, const Vec3& start, double bottom, double top, int side);

  [[nodiscard]] Vec3 at(double y) const;
  [[nodiscard]] const std::vector<Vec3>& points() const { return points_; }

 private:
  std::vector<Vec3> points_;
};

/// The height at which the legs meet, or a belly begins. It is 0 under a robe.
double crotch_of(const Solid& solid);

/// A point within each leg that stands on the floor on one side, the hindmost first.
std::vector<Vec3> find_legs(const Solid& solid, double crotch, int side);

/// How far a foot sticks out ahead of its leg, over the leg's height.
double toe_lead(const Solid& solid, const Column& leg, double height, int side);

/// A person's leg, whose hip is known.
Course leg_of_person(const Solid& solid, const Column& leg, const Vec3& hip, int side);

}  // namespace pliant::anatomy
