#pragma once

#include <span>
#include <vector>

#include "mesh/patch_graph.hpp"

namespace pliant::anatomy {

/// The patches that a whole body is cut into. They resolve a forearm, and not a finger.
inline constexpr std::size_t kBodyPatches = 900;

/// What sticks out of a body: a leg, an arm, a tail, or a head with its neck. Fingers and ears are too small
/// to be limbs of their own.
struct Limb {
  /// From its tip inwards.
  std::vector<Index> patches;
  /// The middles of its inner and its outer end.
  Vec3 base;
  Vec3 end;
  /// Along the surface, over the mean distance between two points of the whole.
  double length = 0;
  /// Its share of the area.
  double area = 0;

  [[nodiscard]] Vec3 direction() const { return normalized(end - base); }
};

struct Limbs {
  explicit Limbs(const PatchGraph& patches);

  static constexpr std::size_t kMost = 10;
  std::vector<Limb> all;
  /// For each patch: its limb or `kNoIndex`, and how far out on it it lies, from 0 to 1.
  std::vector<Index> limb_of;
  std::vector<double> along;
};

/// How a body stands: its limbs, which way is up, and its legs.
struct Stance {
  /// The rows of `axes` are the x, y and z of the mesh's file, in the surface's coordinates.
  Stance(const Surface& surface, const Mat3& axes);

  struct Leg {
    Index limb = 0;
    /// How far above the floor it leaves the rest of the body.
    double height = 0;
  };

  [[nodiscard]] double height_of(const Vec3& p) const { return dot(p, up) - floor; }

  PatchGraph patches;
  Limbs limbs;
  /// The axis on which it has most legs; y if it has none.
  Vec3 up;
  /// How far along that its lowest point is.
  double floor = 0;
  /// The limbs that reach down to the floor.
  std::vector<Leg> legs;
};

/// How far along a direction the lowest of these points is.
double lowest_along(std::span<const Vec3> points, const Vec3& up);

}  // namespace pliant::anatomy
