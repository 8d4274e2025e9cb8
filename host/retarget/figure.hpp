#pragma once

#include <array>
#include <vector>

#include "retarget/limb.hpp"

namespace pliant::retargeting {

struct LimbPair {
  /// Left, then right.
  std::array<Limb, 2> sides{};
  /// The joint in the middle of the body that they belong to.
  Index holder = 0;
  /// Between the two shoulders or hips.
  Vec3 base{};
  /// Over that of the figure's longest.
  double length = 0;
  /// Whether the figure stands on them.
  bool stands = false;
  /// How far forward they end.
  double front = 0;
  /// The legs that it stands on furthest back; and its front legs, or without those its arms or wings.
  bool is_hind = false;
  bool is_fore = false;
};

/// What a body's joints are, as their places show it. The body is put into its *reference pose*: standing
/// symmetrically, with y up, its front along z and its left along x. Turns are measured from there.
class Figure {
 public:
  /// As for `Body`.
  Figure(const Asset& asset, const std::vector<std::string>& parts, std::string_view role);

  [[nodiscard]] Index pelvis() const { return spine[0]; }

  Body body;
  /// The longest first.
  std::vector<LimbPair> limbs;
  /// From the pelvis to the end of the head; and from behind the pelvis to the end of the tail.
  std::vector<Index> spine;
  std::vector<Index> tail;
  bool is_upright = false;

  /// From the file's scene to metres and the reference pose's axes, and each joint as it is stored there.
  Transform scene;
  Transforms stored;
  /// The point of the reference pose that the legs hang from, or without legs the pelvis.
  Vec3 hips;
  /// Where that point is in the scene when the figure stands in its place.
  Vec3 origin;
  /// How high above the floor that is; 0 if it stands on nothing.
  double height = 0;

 private:
  class Finder;
};

/// Whether it is upright, with a person's arms and legs.
bool is_person(const Figure& figure);

}  // namespace pliant::retargeting
