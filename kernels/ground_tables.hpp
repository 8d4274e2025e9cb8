#pragma once

#include <array>
#include <vector>

#include "pliant/geometry.hpp"

// What stands a solved frame on the floor; docs/characters.md gives the reasons.
//
// Everything is in *floor coordinates*: z is the height above the floor, and the target's legs are 1 long.
// The source is scaled so that its legs are too. A foot near the floor is moved to where the source's is, so
// it stays wherever that does, whatever the frames before it were.

namespace pliant::kernels {

struct GroundTables {
  static constexpr Index kProbes = 32;
  static constexpr Index kMostFeet = 10;

  /// The vertex of each mesh that lies furthest in some direction, on a foot or on the trunk.
  struct Probe {
    Index source = 0;
    Index target = 0;
    /// As complex numbers x + iy: how far the target's is from the source's at rest, and the weights with
    /// which the source's add up to a number whose argument is the part's turn about z.
    std::array<double, 2> apart{};
    std::array<double, 2> heading{};
  };

  /// A vertex takes this share of a foot's shift, and the rest from the mean of all the feet's.
  struct Vertex {
    float share = 0;
    Index foot = 0;
  };

  /// `kProbes` for the trunk, and then for each foot.
  std::vector<Probe> probes;
  /// One for each vertex of the target; none if it is not to be grounded.
  std::vector<Vertex> vertices;
  Affine from_source;
  Affine from_target;

  [[nodiscard]] Index foot_count() const { return static_cast<Index>(probes.size()) / kProbes - 1; }
};

/// A foot bears on its probes with weights that fall by e for each such rise above the lowest, on either
/// mesh, up to this many times.
inline constexpr double kSoleSoftness = 0.02;
inline constexpr double kLeastBearing = 100;
/// It is held in full up to the first height, and is free from the second on.
inline constexpr double kHeldHeight = 0.1;
inline constexpr double kFreeHeight = 0.6;
/// It keeps its own heading up to this far from the trunk's, in radians, and takes the trunk's from twice
/// that.
inline constexpr double kMostPivot = 0.5;
/// A heading within this of the rest pose's is the sway of a straight walk, and counts in full from three
/// times it.
inline constexpr double kSway = 0.25;

}  // namespace pliant::kernels
