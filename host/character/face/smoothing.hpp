#pragma once

#include <span>
#include <vector>

#include "character/face/pair.hpp"

namespace pliant::character {

/// Some triangles of a surface, over which values are smoothed.
class Patch {
 public:
  Patch(const Surface& surface, std::span<const Index> members);

  /// `values` has a row for each of `nodes`, which is smoothed over its own length.
  void smooth(std::span<const double> lengths, std::span<float> values) const;

  std::vector<Index> nodes;
  std::vector<Index> row_of;

 private:
  std::vector<Vec3> points_;
  std::vector<Triangle> triangles_;
};

/// From 0 to 1: how surely a point is within the mouth.
double in_mouth(const Head& head, const Vec3& p);

/// A mask says nothing of the inside of a mouth, and tears at the corners of the lips. So the motion of the
/// skin there becomes a smooth fill of what is around it. Each node has its terms, and its share of the jaw.
/// `gain` is how much further than the source's the mouth moves, and so how much wider that has to be spread.
void smooth_mouth(const Head& head, double gain, std::span<Terms> terms, std::span<FaceTables::Vertex> nodes);

}  // namespace pliant::character
