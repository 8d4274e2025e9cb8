#pragma once

#include <optional>
#include <vector>

#include "anatomy/body/course.hpp"
#include "anatomy/body/paths.hpp"

namespace pliant::anatomy {

/// Where a limb ends in a fist that holds something long.
struct Handle {
  /// The middle of the fist, and a point of the handle well outside it.
  Vec3 grip;
  Vec3 point;
  /// Along the handle.
  Vec3 direction;
  double fist_radius = 0;
};

/// What sticks out of a trunk. Coordinates are those of a `Physique`.
class Outgrowths {
 public:
  /// `trunk` runs from the pelvis to the end of the head. Nothing that grows from `others` is an arm. The
  /// solid has to outlive this.
  Outgrowths(const Solid& solid, const Course& trunk, std::span<const Course> others);

  /// From the trunk to the tip of whatever is most like an arm on one side. Empty if nothing is.
  [[nodiscard]] Course furthest(int side) const;
  /// For each cell, whether it is past a point of a limb.
  [[nodiscard]] std::vector<char> beyond(const Vec3& point) const;
  /// Where the way to a tip has turned off into a thin handle, as into a sword in a fist; else nothing.
  [[nodiscard]] std::optional<Handle> handle_on(const Course& way) const;
  /// The shoulder, elbow, wrist and tip on such a way.
  [[nodiscard]] Course arm_on(const Course& way) const;

 private:
  const Solid& solid_;
  Paths paths_;
  std::vector<double> merits_;
};

}  // namespace pliant::anatomy
