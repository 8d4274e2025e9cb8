#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "linear.hpp"
#include "points.hpp"

// What a rigidity solve needs beyond itself: to start from given frames, and to pull a gradient back through
// its converged state. Whatever is linear in those is a sparse matrix, so only the rotations and the source's
// normals have kernels here. host/rigidity/warm_start.cpp and adjoint.cpp drive them.
//
// A *seed* is the gradient of the user's scalar with respect to some array. A *pull* on a triangle is two
// rows: the seeds of its two edges from its first corner.

namespace pliant::kernels {

/// The arrays that the kernels know by name. Like a vector, each has x, y and z of every frame in each row.
enum AdjointArray : Index {
  // These three are the solve's own. Between `begin` and `end`, u is the adjoint unknown.
  kU,
  kField,
  kForces,
  /// u as the solve left it.
  kSolved,
  /// A row for each of the target's vertices.
  kLoaded,
  /// Of each row of u, and of each node once its followers are counted in.
  kRowSeeds,
  kNodeSeeds,
  kFollowerPulls,
  kFieldSeeds,
  kFacePulls,
  /// Two rows an element, with the seeds of its animation, rigidity and own weight, and of its neighbours'.
  kWeightSeeds,
  kNamedArrays
};

struct AdjointTables {
  std::vector<SparseMatrix> matrices;
  /// The length of each array, or 0 for one that is not used or is the solve's own.
  std::vector<Index> array_rows = std::vector<Index>(kNamedArrays);
};

/// Works on the frames that a target's worker has loaded.
class AdjointKernels {
 public:
  virtual ~AdjointKernels() = default;

  /// Fills `kLoaded` with `turn` times each point. If they are `positions`, it takes their displacements from
  /// rest, less the first vertex's. There is one frame for all, or one for each.
  virtual void load(PointsIn points, std::size_t frames, const Mat3& turn, bool positions) = 0;
  /// Writes `turn` times the first `rows` rows of an array, and marks the frames that are not finite.
  virtual void store(Index array, std::size_t rows, const Mat3& turn, PointsOut points) = 0;
  /// Adds each row's sum over the frames to `sums`; times `other`, entry by entry, unless that is `kNoIndex`.
  virtual void sum_frames(Index array, Index other, std::span<Vec3> sums) = 0;
  virtual void multiply(const Product& product) = 0;

  /// Keeps u in `kSolved`, with the rotations of each of its passes, and clears it.
  virtual void keep(int passes) = 0;
  /// From `kRowSeeds` to `kFollowerPulls`.
  virtual void pull_followers() = 0;
  /// Scales each frame's `kNodeSeeds` to a size of 1, and starts its iterations afresh.
  virtual void begin() = 0;
  /// Leaves in `kForces` the node seeds, plus the transposed Jacobian of the solve's forces times u.
  virtual void pull(bool weights) = 0;
  /// Undoes the scaling, in u too, and makes all the frames active.
  virtual void end() = 0;
  /// From the normals' rows of `kFieldSeeds` to `kFacePulls`.
  virtual void pull_normals() = 0;
};

}  // namespace pliant::kernels
