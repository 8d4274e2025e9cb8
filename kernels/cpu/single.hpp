#pragma once

#include <memory>

#include "cpu/element_blocks.hpp"
#include "cpu/factor_schedule.hpp"
#include "cpu/simd.hpp"

// The hot loops for a single frame, in the memory of `single_simd()`. An element takes a lane, and a part of
// the mesh takes a thread. Each number goes through the same operations as in a batch, and so has the same
// bits.

namespace pliant::kernels::cpu {

/// A target's loops over its elements, which are as those of `Simd`. Arrays of rotations have whole blocks.
class ElementLoops {
 public:
  virtual ~ElementLoops() = default;

  virtual void start(const float* field, float* load, float* rotations) = 0;
  virtual void fit(const float* u, float* fitted) = 0;
  virtual void relax(const RotationView& rotations, float* relaxed) = 0;
  virtual void balance(const float* u, const RotationView& rotations, float* residual) = 0;
  /// The rows that place the pieces.
  virtual void sum_drifts(const float* field, const float* u, float* rows) = 0;
};

/// The arguments have to outlive the result.
std::unique_ptr<ElementLoops> single_frame_loops(const SourceTables& source, const TargetTables& target,
                                                 const ElementBlocks& blocks);

void single_frame_normals(const SourceTables& source, float* field);
void single_frame_substitute(const Factor& factor, const FactorSchedule& schedule, float* x);

}  // namespace pliant::kernels::cpu
