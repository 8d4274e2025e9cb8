#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "mesh/coarse.hpp"
#include "sparse.hpp"

namespace pliant::pairing {

/// Deforms a source surface onto a target, keeping neighbouring triangles' gradients alike
/// (Sumner and Popović 2004, section 5). Both surfaces are in one frame, with the target 1 across. A very
/// fine source is fitted through a coarser one.
class SurfaceFit {
 public:
  struct Pull {
    Index node = 0;
    Vec3 goal;
  };

  SurfaceFit(const Surface& source, std::vector<Pull> markers);

  /// The source's nodes under the markers alone.
  [[nodiscard]] std::vector<Vec3> fit_markers() const;
  /// Where a node at this place and with this normal belongs, if anywhere.
  using Goals = std::function<std::optional<Vec3>(Index node, const Vec3& place, const Vec3& normal)>;
  /// Draws `nodes` ever more strongly to their goals.
  [[nodiscard]] std::vector<Vec3> fit_closest_points(std::vector<Vec3> nodes, const Goals& goals) const;

 private:
  struct Spring {
    Pull pull;
    double weight = 0;
  };

  [[nodiscard]] kernels::SparseMatrix deformation_energy() const;
  [[nodiscard]] std::vector<Vec3> solve(std::vector<Spring> springs) const;
  [[nodiscard]] std::vector<Vec3> to_whole(std::vector<Vec3> nodes) const;

  std::optional<CoarseSurface> coarse_;
  /// The coarse surface, if there is one.
  const Surface& source_;
  std::vector<Pull> markers_;
  double area_ = 0;
  /// In elimination order. The unknowns are the nodes' displacements, then those of the triangles' normals.
  kernels::SparseMatrix matrix_;
  std::vector<Index> position_;
};

}  // namespace pliant::pairing
