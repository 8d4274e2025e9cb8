#pragma once

#include <cstddef>
#include <vector>

#include "factor.hpp"

// Sparse linear algebra on a batch of frames. A vector holds x, y and z of every frame in each row.

namespace pliant::kernels {

/// The vectors that the kernels know by name. A direct solve has only the first.
enum NamedVector : Index { kResidual, kSolution, kPreconditioned, kDirection, kNamedVectors };

struct LinearTables {
  std::vector<SparseMatrix> matrices;
  /// The length of each vector. `kResidual` may be longer than the system, whose rows come first.
  std::vector<Index> vector_rows;
  /// The whole system's factor in a direct solve, else the coarsest level's.
  Factor factor;
  /// That level's matrix; empty in a direct solve.
  SparseMatrix coarsest{};

  [[nodiscard]] bool is_direct() const { return vector_rows.size() == 1; }
  /// Where a solve leaves its result.
  [[nodiscard]] Index solution() const { return is_direct() ? kResidual : kSolution; }
};

/// y = matrix · x, or y += matrix · x.
struct Product {
  Index matrix = 0;
  Index x = 0;
  Index y = 0;
  bool accumulate = false;
};

/// A frame's CG solve ends when r·z falls to `relative` times its first value, or to `absolute`.
struct CgRule {
  double relative = 0;
  double absolute = 0;
  bool first = false;
  /// Frames that are still short of their goal are marked as failed.
  bool last = false;
};

/// CG's scalars are kept for each frame, so a frame that is done stops changing.
class LinearKernels {
 public:
  virtual ~LinearKernels() = default;

  /// Overwrites `vector` with the factored system's solution for it.
  virtual void substitute(Index vector) = 0;
  virtual void multiply(const Product& product) = 0;
  /// With z in `kPreconditioned`: tests r·z, then p = z + β·p. The first call also zeroes the solution.
  virtual void cg_redirect(const CgRule& rule) = 0;
  /// With A·p in `kPreconditioned`: x += α·p and r −= α·A·p.
  virtual void cg_descend() = 0;
  /// False only if every frame's CG is done. A device may answer for an earlier iteration.
  virtual bool cg_may_continue() = 0;
};

}  // namespace pliant::kernels
