#pragma once

#include <span>
#include <vector>

#include "pliant/geometry.hpp"

// How the corners of two matched facets correspond: step 3 of Hong, Magnenat-Thalmann and Thalmann (1988).

namespace pliant::morph {

/// For each corner of `many`, its image among those of `few`, which has no more. Every corner of `few` is an
/// image, and the images go round once and in order.
std::vector<Index> match_corners(std::vector<Vec3> many, std::vector<Vec3> few);

/// Narrows the images of an extra facet's corners, among those of `polygon`, to the one edge that has the
/// most. The facet then ends with no area, where the paper may leave it lying on its main facet.
void collapse_onto_edge(std::span<const Vec3> polygon, std::span<Index> images);

}  // namespace pliant::morph
