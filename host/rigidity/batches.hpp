#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "cpu/threads.hpp"
#include "device/backend.hpp"
#include "pliant/transfer.hpp"
#include "rigidity/adjoint.hpp"
#include "rigidity/handle_frames.hpp"
#include "rigidity/warm_start.hpp"

namespace pliant::rigidity {

using Plans = std::vector<std::shared_ptr<const Plan>>;

/// Frames that are solved under one set of handles, each on its own. Their shapes have been checked.
struct Run {
  struct Target {
    /// As `HandleFrames` takes them.
    Animation handles{};
    /// None, one for all, or one for each.
    ConstFrameView start{};
    FrameView output{};
    std::span<FrameReport> reports{};
    /// Frames × vertices, for a plan that is painted by frame.
    std::span<const double> rigidity{};
  };

  ConstFrameView poses;
  std::vector<Target> targets{};
  /// For messages: the number of its first frame among the caller's.
  std::size_t first = 0;
  CudaStream stream = nullptr;
  bool record_history = false;
  /// Takes the place of the plans' if it is tighter.
  double tolerance = std::numeric_limits<double>::infinity();
};

/// Cuts frames into batches, and runs them on a backend's workers.
class Batches {
 public:
  Batches(Plans plans, const Execution& execution);

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] const Plans& plans() const { return plans_; }
  [[nodiscard]] std::size_t chunk_frames() const;

  void solve(const Run& run, Verifier* verifier);
  /// For one target, whose output is not used. Its `handles` have a point for each of the plan's. Adds to the
  /// weights, and fills `adjoint` for each frame.
  void differentiate(const Run& run, const GradientRequest& request, const WeightGradients& weights,
                     std::span<FrameReport> adjoint);

 private:
  /// A worker, and the kernels that are attached to it. Those are declared last, so that they are destroyed
  /// first.
  struct WorkerSlot {
    std::unique_ptr<kernels::RigidityWorker> worker;
    std::vector<std::unique_ptr<kernels::AdjointKernels>> starters;
    std::unique_ptr<kernels::AdjointKernels> adjoint;
  };
  /// Ends a batch whose target has been through its iterations.
  using Finish =
      std::function<void(std::size_t slot, std::size_t target, std::size_t first, std::size_t count)>;

  void prepare(const Run& run, std::size_t more_bytes, bool may_spread);
  void for_each_batch(const Run& run, std::span<const HandleFrames> handles, bool on_device,
                      const Finish& finish);
  [[nodiscard]] std::vector<HandleFrames> handles_of(const Run& run) const;
  void verify(const Run& run, std::span<const HandleFrames> handles, Verifier& verifier);

  Plans plans_;
  Device device_;
  kernels::cpu::Threads threads_;
  std::unique_ptr<kernels::RigidityEngine> engine_;
  std::size_t frame_bytes_ = 0;
  /// Those that the memory allows.
  std::vector<std::size_t> capacities_;
  std::size_t concurrency_ = 1;
  std::size_t capacity_ = 0;
  /// These are made on first use.
  std::vector<std::unique_ptr<WarmStart>> starts_;
  std::unique_ptr<Adjoint> adjoint_;
  std::vector<WorkerSlot> slots_;
  /// On the reference backend, once a frame has been verified.
  std::unique_ptr<Batches> twin_;
};

}  // namespace pliant::rigidity
