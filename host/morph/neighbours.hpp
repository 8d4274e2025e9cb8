#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "pliant/geometry.hpp"

// Orders of points by where they lie.

namespace pliant::morph {

/// The order of a k-d tree that splits at powers of two, so that each aligned run of 2, 4, 8… points is one
/// of its cells.
std::vector<Index> tree_order(std::span<const Vec3> points);

/// An order in which each `cell` in a row lie together; `cell` is a power of two. Each seed cuts space in
/// other places, so points that one order parts, another joins. `points` have to be in tree order.
std::vector<Index> cell_order(std::span<const Vec3> points, std::size_t cell, std::uint32_t seed);

/// The opposite of `cell_order`: each `cell` in a row are spread evenly over `count` points in tree order.
std::vector<Index> spread_order(std::size_t count, std::size_t cell);

}  // namespace pliant::morph
