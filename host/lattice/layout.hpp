#pragma once

#include <optional>
#include <span>
#include <string>

#include "pliant/lattice.hpp"

namespace pliant::lattice {

/// "4 × 4 × 2".
std::string to_string(const LatticeSize& size);

/// These throw `InputError`.
void check_size(const LatticeSize& size);
void check_layout(const LatticeLayout& layout);
/// `what` names the lattice in an error.
void check_points(std::span<const Vec3> points, const LatticeSize& size, std::string_view what);

/// If the points are evenly spaced, to within 1e-4 of their diagonal and about 1e-3 of each side: the map
/// onto them from their indices. An axis with one point has a zero column.
std::optional<Affine> as_box(const LatticeSize& size, std::span<const Vec3> points);

}  // namespace pliant::lattice
