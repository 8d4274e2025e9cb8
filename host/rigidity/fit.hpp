#pragma once

#include <span>
#include <vector>

#include "mesh/surface.hpp"
#include "mesh/triangle_index.hpp"
#include "sparse.hpp"

namespace pliant::rigidity {

/// Where a point of one surface belongs on another that is 1 across: the nearest place within `reach` that
/// faces the same way as `normal`. A part that faces away hides what lies well beyond it, so that gums find
/// no cheek.
[[nodiscard]] TriangleIndex::Hit counterpart(const TriangleIndex& surface, const Vec3& point,
                                             const Vec3& normal, double reach);

/// Deforms a source surface onto a target, keeping neighbouring triangles' gradients alike
/// (Sumner and Popović 2004, section 5). Both surfaces are in one frame, with the target 1 across.
class SurfaceFit {
 public:
  struct Pull {
    Index node = 0;
    Vec3 goal;
  };

  SurfaceFit(const Surface& source, std::vector<Pull> markers);

  /// The source's nodes under the markers alone.
  [[nodiscard]] std::vector<Vec3> fit_markers() const;
  /// Draws `nodes` ever more strongly to the nearest points of the target that face the same way.
  [[nodiscard]] std::vector<Vec3> fit_closest_points(std::vector<Vec3> nodes,
                                                     const TriangleIndex& target) const;

 private:
  struct Spring {
    Pull pull;
    double weight = 0;
  };

  [[nodiscard]] kernels::SparseMatrix deformation_energy() const;
  [[nodiscard]] std::vector<Vec3> solve(std::vector<Spring> springs) const;

  const Surface& source_;
  std::vector<Pull> markers_;
  double area_ = 0;
  /// In elimination order. The unknowns are the nodes' displacements, then those of the triangles' normals.
  kernels::SparseMatrix matrix_;
  std::vector<Index> position_;
};

}  // namespace pliant::rigidity
