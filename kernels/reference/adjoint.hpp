#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "../adjoint.hpp"
#include "../rigidity.hpp"
#include "reference/elements.hpp"
#include "reference/solids.hpp"

namespace pliant::kernels::reference {

/// A target's tables and the state of its solve, all of which outlive the adjoint's kernels.
struct SolveState {
  const SourceTables& source;
  const TargetTables& tables;
  const std::vector<Element>& elements;
  const Solids& solids;
  const std::vector<Gradient>& goals;
  Vector& u;
  Vector& field;
  Vector& residual;
  FrameStatus& status;
  /// Forgets the iterations so far.
  std::function<void()> restart;
};

std::unique_ptr<AdjointKernels> make_adjoint(const AdjointTables& tables, const SolveState& solve);

}  // namespace pliant::kernels::reference
