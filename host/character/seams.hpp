#pragma once

#include <span>
#include <vector>

#include "pliant/correspondence.hpp"

namespace pliant::character {

/// Tells a target's touching lips from its seams, by whether the source is open there.
class SourceOpenings {
 public:
  SourceOpenings(std::span<const Vec3> source, const Correspondence& map) : source_(source), map_(map) {}

  /// Whether two target triangles, which meet along `direction`, are matched to opposite rims of an opening.
  bool lie_between(Index a, Index b, const Vec3& direction);

 private:
  void find_rims();

  std::span<const Vec3> source_;
  const Correspondence& map_;
  /// For each target triangle, the directions of the source's boundary at its source triangles. They are
  /// found on first use, as most targets have no seam.
  std::vector<std::vector<Vec3>> rims_;
};

}  // namespace pliant::character
