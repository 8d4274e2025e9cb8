#pragma once

#include <vector>

#include "mesh/regions.hpp"
#include "mesh/triangle_index.hpp"

namespace pliant::pairing {

/// Finds where points of one surface belong on another that is about 1 across.
class Counterparts {
 public:
  /// Only triangles of `region` are found.
  Counterparts(const Surface& surface, const Region& region);

  /// The nearest place within `reach` that faces the same way as `normal`, and that `accepts` lets through. A
  /// part that fails hides what lies well beyond it, so that gums find no cheek.
  [[nodiscard]] TriangleIndex::Hit find(const Vec3& point, const Vec3& normal, double reach,
                                        const TriangleIndex::Filter& accepts = {}) const;
  /// Whether `point` lies past the surface's border, or in one of its holes, rather than over what it found.
  [[nodiscard]] bool beyond_border(const TriangleIndex::Hit& hit, const Vec3& point) const;

 private:
  const Surface& surface_;
  std::vector<Index> members_;
  TriangleIndex index_;
  /// For each node.
  std::vector<char> on_border_;
};

}  // namespace pliant::pairing
