#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "anatomy/body/course.hpp"
#include "anatomy/body/solid.hpp"
#include "mesh/surface.hpp"

// The trunk, limbs and digits of a mesh that has no skeleton. docs/rigging.md describes the method.

namespace pliant::anatomy {

struct Hand {
  /// Each has four landmarks: three joints and the tip. The fingers go from the index finger outwards, and
  /// a mitten has several side by side. A hand that is a mere ball has none.
  Course thumb{};
  std::vector<Course> fingers{};
  /// How far the longest finger is apart from the others; 0 in a mitten.
  double free_length = 0;
  /// The hand in finer cells, and the map from the body's coordinates to theirs.
  Solid solid{};
  Similarity placing{};
};

struct Arm {
  /// Its landmarks are the shoulder, the elbow, the wrist and the tip.
  Course course{};
  Hand hand{};
};

template <class Limb>
using LeftAndRight = std::array<Limb, 2>;

/// All its points are in coordinates in which it stands on y = 0, is about 1 high, and has its front along z
/// and its left along x.
struct Physique {
  /// From the mesh's coordinates to those.
  Similarity placing{};
  bool is_symmetric = false;
  /// Upright on two legs, with two arms.
  bool is_person = false;
  /// If its shape does not, its front is taken to be where most files have it.
  bool shows_front = false;
  /// For each piece, whether it is held or hangs on one side. The solid is without those.
  std::vector<char> is_aside{};
  Solid solid{};

  /// Its landmarks are the pelvis, the place between the shoulders, the joint of the head, and the head's
  /// end.
  Course spine{};
  /// From the pelvis on, if it has one.
  Course tail{};
  /// The hindmost first. A person's have the hip, the knee, the ankle and the tip of the toes for landmarks,
  /// and a creature's only their ends.
  std::vector<LeftAndRight<Course>> legs{};
  /// Or wings.
  std::optional<LeftAndRight<Arm>> arms{};
};

/// Nothing if the surface does not stand on legs, as a person or a beast does. `obstacle` then says why, as a
/// clause.
std::optional<Physique> find_physique(const Surface& surface, std::string_view& obstacle);

}  // namespace pliant::anatomy
