#pragma once

#include <optional>
#include <span>
#include <vector>

#include "pliant/creature.hpp"

// Plane geometry, from GEOS. A ring is a simple polygon that runs anticlockwise, without its first point
// again.

namespace pliant::creature {

using Line = Drawing::Line;

/// Positive for an anticlockwise ring.
double signed_area(std::span<const Vec3> ring);

/// The outer rings of all that lies within `radius` of the lines, the largest first.
std::vector<Line> thickened(std::span<const Line> lines, double radius);
/// The same for a polygon that may touch itself, grown by `radius`; or shrunk, if that is negative.
std::vector<Line> grown(const Line& ring, double radius);

/// What lies within some closed lines of a drawing's strokes and shapes. Holes are filled. None if the lines
/// are too tangled to do so quickly.
std::optional<Drawing> clipped(const Drawing& drawing, std::span<const Line> borders);

/// The constrained Delaunay triangulation, with each triangle's corners in the ring's order.
std::vector<Triangle> triangulate_ring(const Line& ring);

}  // namespace pliant::creature
