#pragma once

#include <optional>
#include <span>
#include <vector>

#include "anatomy/limbs.hpp"
#include "rigidity/model.hpp"

namespace pliant::anatomy {

/// The target as a body with limbs, in the solve's coordinates.
struct Stance {
  explicit Stance(const Model& model);

  struct Leg {
    Index limb = 0;
    /// How far above the floor it leaves the rest of the body.
    double height = 0;
  };

  [[nodiscard]] double height_of(const Vec3& p) const { return dot(p, up) - floor; }

  PatchGraph patches;
  Limbs limbs;
  /// The target's axis on which it has most legs; y if it has none.
  Vec3 up;
  /// How far along that its lowest point is.
  double floor = 0;
  /// The limbs that reach down to the floor.
  std::vector<Leg> legs;
};

/// How far along a direction the lowest of these points is.
double lowest_along(std::span<const Vec3> points, const Vec3& up);

}  // namespace pliant::anatomy
