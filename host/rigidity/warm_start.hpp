#pragma once

#include "rigidity.hpp"
#include "rigidity/plan.hpp"

namespace pliant::rigidity {

/// Starts a plan's solves from given frames.
class WarmStart {
 public:
  /// The plan has to outlive it.
  explicit WarmStart(const Plan& plan);

  [[nodiscard]] const kernels::AdjointTables& tables() const { return tables_; }
  /// Follows `RigidityKernels::start`. There is one frame for all, or one for each.
  void apply(kernels::RigidityKernels& batch, kernels::AdjointKernels& kernels, ConstFrameView frames) const;

 private:
  const Plan& plan_;
  kernels::AdjointTables tables_;
};

}  // namespace pliant::rigidity
