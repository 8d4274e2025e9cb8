#pragma once

#include <memory>
#include <span>

#include "../adjoint.hpp"
#include "cpu/buffer.hpp"
#include "cpu/simd.hpp"
#include "cpu/solids.hpp"

namespace pliant::kernels::cpu {

/// A target's tables and the state of its solve, all of which outlive the adjoint's kernels.
struct SolveState {
  const TargetTables& tables;
  const fast::Target& rounded;
  std::span<const fast::Face> faces;
  const Simd& simd;
  /// How many of the lanes have a frame.
  const std::size_t& count;
  std::span<fast::FrameState> frames;
  Buffer& u;
  Buffer& previous;
  float* field;
  float* residual;
  /// Either may be null.
  const float* painted;
  SolidLoops* solids;
};

std::unique_ptr<AdjointKernels> make_adjoint(const AdjointTables& tables, const SolveState& solve);

}  // namespace pliant::kernels::cpu
