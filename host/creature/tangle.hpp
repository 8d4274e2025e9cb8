#pragma once

#include <cstddef>
#include <span>

#include "pliant/creature.hpp"

namespace pliant::creature {

/// Counts of pairs of segments.
struct Tangle {
  std::size_t crossings = 0;
  /// Those whose boxes are within a given distance.
  std::size_t near_pairs = 0;
};

/// Whether the lines have more of either than `most`. It stops as soon as it knows.
bool is_tangled(std::span<const Drawing::Line> lines, double distance, const Tangle& most);

/// Whether the segment from a to b crosses that from p to q, at an end of neither.
bool cross_each_other(const Vec3& a, const Vec3& b, const Vec3& p, const Vec3& q);

}  // namespace pliant::creature
