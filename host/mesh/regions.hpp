#pragma once

#include <span>
#include <vector>

#include "mesh/surface.hpp"

// Sets of a surface's triangles, each given as a flag for every triangle.

namespace pliant {

using Region = std::vector<char>;

template <class Test>
Region region_where(const Surface& surface, const Test& test) {
  Region region(surface.triangles.size());
  for (Index t = 0; t < region.size(); ++t) region[t] = test(t) ? 1 : 0;
  return region;
}

std::vector<Index> members_of(const Region& region);
std::vector<Triangle> triangles_of(const Surface& surface, std::span<const Index> members);
std::vector<Index> nodes_of(const Surface& surface, std::span<const Index> triangles);

/// The parts of the region that hang together by their edges.
std::vector<std::vector<Index>> patches_of(const Surface& surface, const Region& region);
/// The triangles of each piece.
std::vector<std::vector<Index>> pieces_of(const Surface& surface);

double area_of(const Surface& surface, std::span<const Index> triangles);
Bounds bounds_of(const Surface& surface, std::span<const Index> triangles);
/// The mean of a value that each triangle has, by area.
double mean_of(const Surface& surface, std::span<const Index> triangles, std::span<const double> values);

/// A side of a triangle, which runs from its corner `side`.
struct Side {
  Index triangle = 0;
  Index side = 0;
};
using Loop = std::vector<Side>;

/// The region's borders, each in order. The surface has to be wound one way.
std::vector<Loop> loops_of(const Surface& surface, const Region& region);
/// The normal of any surface that spans the loop, as long as its area when seen from there.
Vec3 area_vector(const Surface& surface, const Loop& loop);

}  // namespace pliant
