#pragma once

#include <cmath>

#include "rigidity.hpp"

#ifdef __CUDACC__
#define PLIANT_ANYWHERE __host__ __device__ inline
#else
#define PLIANT_ANYWHERE inline
#endif

// The decisions that the CPU and CUDA take for each frame, from that frame's own sums alone.

namespace pliant::kernels::fast {

struct FrameState {
  int active = 0;
  int iterations = 0;
  /// Steps in a row that agreed with the motion.
  int run = 0;
  int met_tolerance = 0;
  int not_finite = 0;
  float step = 0;
  float momentum = 0;
  /// The sum of its steps, and the last as it counts under the rule's memory.
  float path = 0;
  float recent = 0;

  int cg_active = 0;
  int cg_iterations = 0;
  int cg_failed = 0;
  float rz = 0;
  float goal = 0;
  float alpha = 0;
  float beta = 0;
};

/// `agreement` is the step's inner product with the motion since the previous global step's result.
PLIANT_ANYWHERE void judge_step(FrameState& frame, float longest_squared, float agreement,
                                const StepRule& rule) {
  frame.momentum = 0;
  if (frame.active == 0) return;
  frame.run = rule.accelerate && frame.iterations > 0 && agreement > 0 ? frame.run + 1 : 0;
  ++frame.iterations;
  frame.step = std::sqrt(longest_squared);
  frame.path += frame.step;
  const auto count = static_cast<float>(frame.iterations);
  if (rule.memory > 0) {
    frame.step = std::fmax(frame.step, frame.recent * (1 - static_cast<float>(rule.memory) / count));
  }
  frame.recent = frame.step;
  if (rule.relative && frame.path > 0) frame.step = count * frame.recent / frame.path;
  frame.met_tolerance = frame.step <= static_cast<float>(rule.tolerance) ? 1 : 0;
  frame.active = frame.met_tolerance == 0 && !rule.last ? 1 : 0;
  if (frame.active != 0) frame.momentum = static_cast<float>(frame.run) / static_cast<float>(frame.run + 1);
}

PLIANT_ANYWHERE void judge_cg_residual(FrameState& frame, float rz, const CgRule& rule) {
  if (rule.first) {
    frame.cg_active = frame.active;
    frame.goal = std::fmax(static_cast<float>(rule.relative) * rz, static_cast<float>(rule.absolute));
  }
  frame.cg_active = frame.cg_active != 0 && rz > frame.goal ? 1 : 0;
  frame.beta = frame.cg_active != 0 && !rule.first ? rz / frame.rz : 0;
  frame.rz = rz;
  if (frame.cg_active != 0 && rule.last) frame.cg_failed = 1;
}

/// `curvature` is p·A·p.
PLIANT_ANYWHERE void choose_cg_step(FrameState& frame, float curvature) {
  if (frame.cg_active != 0 && !(curvature > 0)) {
    frame.cg_active = 0;
    frame.cg_failed = 1;
  }
  frame.alpha = frame.cg_active != 0 ? frame.rz / curvature : 0;
  frame.cg_iterations += frame.cg_active;
}

inline FrameStatus to_status(const FrameState& frame) {
  return {.iterations = frame.iterations,
          .cg_iterations = frame.cg_iterations,
          .step = frame.step,
          .met_tolerance = frame.met_tolerance != 0,
          .cg_failed = frame.cg_failed != 0,
          .finite = frame.not_finite == 0};
}

}  // namespace pliant::kernels::fast
