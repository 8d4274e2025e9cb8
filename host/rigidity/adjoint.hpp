#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "rigidity.hpp"
#include "rigidity/plan.hpp"

namespace pliant::rigidity {

/// Some frames' part of a gradient. An output that is empty is not wanted.
struct Pullback {
  ConstFrameView cotangent;
  FrameView poses;
  /// On the host, with a point for each handle row.
  FrameView handles;
  /// Null unless the plan's weights are wanted. It is added to.
  TableSeeds* weights = nullptr;
  /// If each frame has weights of its own, its seeds of the elements go here instead. On the host.
  FrameView own_seeds{};
};

/// Pulls gradients back through a plan's converged solves.
class Adjoint {
 public:
  /// The plan has to outlive it. Throws `InputError` for one that has no gradient.
  Adjoint(const Plan& plan, bool weights);

  [[nodiscard]] const kernels::AdjointTables& tables() const { return tables_; }
  [[nodiscard]] bool has_weights() const { return weights_; }
  /// Scratch for each frame, beyond the solve's.
  [[nodiscard]] std::size_t frame_bytes() const;
  [[nodiscard]] TableSeeds no_seeds() const;

  /// Follows the iterations of a solve, and fills a report for each frame on its own. Returns the first frame
  /// whose gradient is not finite, or their number.
  std::size_t apply(kernels::RigidityKernels& batch, kernels::AdjointKernels& kernels, const Pullback& work,
                    std::span<FrameReport> reports) const;

 private:
  Index add_array(std::size_t rows);
  /// The array y is given the matrix's rows, if it has no length yet.
  kernels::Product product(kernels::SparseMatrix matrix, Index x, Index y, bool accumulate = false);
  void compile_outputs();
  void compile_source();
  void compile_drifts();

  const Plan& plan_;
  bool weights_;
  kernels::AdjointTables tables_;
  Index piece_seeds_ = 0;
  /// Which piece each row of the placement is added to.
  kernels::SparseMatrix placed_;
  /// The products of each stage, in their order.
  std::vector<kernels::Product> to_rows_;
  std::vector<kernels::Product> to_nodes_;
  std::vector<kernels::Product> to_field_;
  kernels::Product to_poses_;
  kernels::Product to_handles_;
  std::vector<kernels::Product> to_drifts_;
};

}  // namespace pliant::rigidity
