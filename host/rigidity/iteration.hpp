#pragma once

#include <span>

#include "rigidity.hpp"
#include "rigidity/plan.hpp"

namespace pliant::rigidity {

/// Solves one target for the frames that its worker has loaded, on any backend.
///
/// Fills a report for each frame, and returns the first frame whose result is not finite, or their number.
std::size_t solve_batch(const Plan& plan, kernels::RigidityKernels& batch,
                        const kernels::HandleMotion& handles, kernels::PointsOut result, bool record_history,
                        std::span<FrameReport> reports);

/// Of `frames` frames that come from the host and go back to it.
Workload workload_of(const Plan& plan, std::size_t frames);

}  // namespace pliant::rigidity
