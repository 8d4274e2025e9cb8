#pragma once

#include <vector>

#include "files/json.hpp"
#include "pliant/lattice.hpp"

// The parts of a tool's JSON that scenes have too.

namespace pliant::lattice {

Vec3 read_point(const io::JsonView& json);
/// Under "size".
LatticeSize read_size(const io::JsonView& json);
std::vector<Vec3> read_list(const io::JsonView& list, const LatticeSize& size);
/// A list under `key`, or evenly spaced in "box".
std::vector<Vec3> read_points(const io::JsonView& json, const char* key, const LatticeSize& size);
/// Adds any "moves" to the points.
void read_moves(const io::JsonView& json, const LatticeSize& size, std::vector<Vec3>& points);
/// Overrides `layout` with any "basis", "closed", "outside", "fade" and "curved".
void read_layout(const io::JsonView& json, LatticeLayout& layout);

Tool read_prm(const std::filesystem::path& path);

}  // namespace pliant::lattice
