#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "rigidity.hpp"
#include "rigidity/plan.hpp"

namespace pliant::rigidity {

/// The most that a solve takes.
int iterations_of(const Plan& plan);

/// Takes a batch that has started through its local and global steps. Fills the reports' history, if asked.
/// `tolerance` takes the place of the plan's if it is tighter.
void iterate(const Plan& plan, kernels::RigidityKernels& batch, double tolerance, bool record_history,
             std::span<FrameReport> reports);
/// Fills the rest of the reports, which waits for the device. Returns the first frame that is not finite, or
/// their number.
std::size_t read_reports(const Plan& plan, kernels::RigidityKernels& batch, std::span<FrameReport> reports);
std::size_t fill_reports(const Plan& plan, std::span<const kernels::FrameStatus> status,
                         std::span<FrameReport> reports);

/// The same global steps for a gradient, with `pull` in place of the local step and the balance.
void iterate_adjoint(const Plan& plan, kernels::RigidityKernels& batch, const std::function<void()>& pull,
                     std::span<FrameReport> reports);
std::size_t first_not_finite(kernels::RigidityKernels& batch, std::size_t frames);

Workload workload_of(const Plan& plan, std::size_t frames);

}  // namespace pliant::rigidity
