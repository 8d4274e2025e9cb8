#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "mesh/refinement.hpp"
#include "pliant/lattice.hpp"

// Adaptive subdivision: splits triangles until they follow a deformed surface to a stated error.

namespace pliant::lattice {

/// Points of a mesh's surface on their way through its deformations, in groups that each cover one triangle.
/// They are in the order of the mesh's faces.
class Probes {
 public:
  /// Some whole groups, on a part of the mesh that starts at `first_vertex`.
  struct Range {
    std::size_t first;
    std::size_t end;
    Index first_vertex;
  };

  void add_group(std::span<const SurfacePoint> points);

  [[nodiscard]] std::size_t size() const { return points_.size(); }
  [[nodiscard]] std::span<Vec3> positions(const Range& range) {
    return std::span(positions_).subspan(range.first, range.end - range.first);
  }
  [[nodiscard]] std::span<const Vec3> group(std::size_t g) const {
    return std::span(positions_).subspan(starts_[g], starts_[g + 1] - starts_[g]);
  }
  /// The most cells that the group spanned in any lattice.
  [[nodiscard]] double cells(std::size_t g) const { return cells_[g]; }

  /// Splits off the part of `range` that lies on its first `vertices` vertices.
  Range take(Range& range, std::size_t vertices) const;
  /// Starts the points from these positions of the range's vertices.
  void interpolate(const Range& range, std::span<const Vec3> vertices);
  /// `job` gives a lattice, one final lattice, a placement, and weights for the range's vertices. Returns
  /// whether it reached any point.
  bool deform(const Range& range, const Deformation& job, LatticeWorkspace& workspace);

 private:
  std::vector<SurfacePoint> points_;
  std::vector<Vec3> positions_;
  std::vector<std::size_t> starts_{0};
  std::vector<double> cells_;
};

inline constexpr std::size_t kMaxSubdividedTriangles = 20'000'000;

/// `deform` takes all the probes from the mesh's surface to their final places. The result's notes say where
/// the error could not be met.
Mesh subdivide(const Mesh& mesh, double error, const std::function<void(Probes&)>& deform);

}  // namespace pliant::lattice
