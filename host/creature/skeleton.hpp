#pragma once

#include <array>
#include <vector>

#include "creature/geos.hpp"

namespace pliant::creature {

/// A line across the outline, and the control plane that stands on it.
struct Rib {
  /// On the left and the right, going away from the head.
  Vec3 left;
  Vec3 right;
  /// To each side of the outline's plane.
  double height = 0;
  Index joint = kNoIndex;

  [[nodiscard]] Vec3 middle() const { return 0.5 * (left + right); }
  [[nodiscard]] double length() const { return norm(left - right); }
};

/// A deformation space, from the rib at its part's opening to the other.
struct Segment {
  PartRole role;
  std::array<Index, 2> ribs;
  /// Whether it runs towards the head, and so has left and right the other way round.
  bool backwards = false;
};

struct MedialAxis {
  Line outline;
  std::vector<Triangle> triangles;
  std::vector<Rib> ribs;
  std::vector<Segment> segments;
  /// The first is at the head, and each other's parent comes before it.
  std::vector<Vec3> joints;
  std::vector<Index> parents;
  Vec3 forward;
};

MedialAxis find_skeleton(Line outline, const CreatureOptions& options);

}  // namespace pliant::creature
