#pragma once

#include <compare>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "adjoint.hpp"
#include "linear.hpp"
#include "pliant/backend.hpp"
#include "points.hpp"
#include "rigidity_tables.hpp"

// The rigidity kernels that every backend implements. host/rigidity/iteration.cpp drives them.

namespace pliant::kernels {

struct PoseBuffer {
  /// Frames × vertices.
  PointsIn points;
  std::size_t frames = 0;
  /// If poses or results are on the device: the stream whose work they wait for.
  std::optional<CudaStream> producer{};
};

struct HandleMotion {
  /// Frames × handles, in the solve's coordinates, less the travel.
  std::span<const Vec3> displacements;
  /// For each frame, in the user's units. Empty if there are no handles.
  std::span<const Vec3> travel;
};

/// host/rigidity/step_rules.cpp chooses the numbers.
struct StepRule {
  /// Frames stop at a step no longer than this; never, if it is negative.
  double tolerance = 0;
  /// After n steps that agree with the motion so far, the next iterate overshoots the global step's result by
  /// β = n / (n + 1) times the sum of that motion and (`push` + β · `lag`) steps. The next motion is measured
  /// from β · `lag` steps short of the result. A step against the motion resets n.
  bool accelerate = false;
  double push = 0;
  double lag = 0;
  /// Unless this is 0, a frame's n-th step counts as at least 1 − this / n of the one before.
  double memory = 0;
  /// No iteration follows, so the result must be the global step's own.
  bool last = false;
  /// A frame is judged by an estimate of its error, over the sum of its steps: after n iterations it is about
  /// n of its steps from its end.
  bool relative = false;

  auto operator<=>(const StepRule&) const = default;
};

/// Under momentum a frame moves much further than its steps, and is further from its end. So a step counts as
/// at least this share of the motion since the previous one.
inline constexpr double kMotionShare = 0.25;

/// q and −q are one rotation, so a neighbour is blended in with the sign of its inner product with the fitted
/// rotation. Where that product is below this (they are over 145° apart) its weight fades to zero: a sign
/// that flipped at once would keep a folded triangle jumping between two states.
inline constexpr double kSignFade = 0.3;

struct FrameStatus {
  int iterations = 0;
  int cg_iterations = 0;
  double step = 0;
  bool met_tolerance = false;
  bool cg_failed = false;
  bool finite = true;
};

/// One target's state for the frames that its worker has loaded. A frame that has stopped no longer changes.
class RigidityKernels {
 public:
  virtual ~RigidityKernels() = default;

  /// For a target with a stack, before `start`: takes frames × elements of rigidity, and factors their
  /// matrices.
  virtual void paint(std::span<const double> rigidity) = 0;
  /// Sets u to the handles' motion, sums the source's gradients into a load, and takes their polar rotations.
  virtual void start(const HandleMotion& handles) = 0;
  /// Fits each element's rotation to its gradient, then relaxes.
  virtual void local_step(int passes) = 0;
  /// Leaves the energy's downhill gradient in the vector `kResidual`.
  virtual void balance() = 0;
  virtual LinearKernels& linear() = 0;
  /// Adds the solved step to u, decides which frames stop, and applies momentum to the rest.
  virtual void advance(const StepRule& rule) = 0;
  /// False only if every frame has stopped. A device may answer for an earlier iteration.
  virtual bool may_continue() = 0;
  /// Carries the followers, places the pieces, and writes the frames. Unless they are wanted `as_solved`, the
  /// plan's stages then pass over them.
  virtual void finish(PointsOut result, bool as_solved) = 0;

  /// These wait for the device, and fill an entry for each frame.
  virtual void read_status(std::span<FrameStatus> status) = 0;
  virtual void read_energy(std::span<double> energy) = 0;
  /// After the stages. It leaves the entries alone if none of those reports anything.
  virtual void read_unresolved(std::span<Unresolved> left) = 0;

  /// More kernels on the same state. This object and the tables have to outlive them.
  [[nodiscard]] virtual std::unique_ptr<AdjointKernels> adjoint(const AdjointTables& tables) = 0;
};

/// Scratch for one batch of frames. Workers run concurrently.
class RigidityWorker {
 public:
  virtual ~RigidityWorker() = default;

  /// Turns poses into the source's field, which all targets read. They have to last until those finish.
  virtual void load(const PoseBuffer& poses) = 0;
  virtual RigidityKernels& target(std::size_t index) = 0;
};

/// The tables in a backend's own layout and memory.
class RigidityEngine {
 public:
  virtual ~RigidityEngine() = default;

  /// Scratch bytes for each frame of a worker's capacity.
  [[nodiscard]] virtual std::size_t frame_bytes() const = 0;
  /// The capacities that a worker can have, rising. The largest is the fastest for each frame.
  [[nodiscard]] virtual std::vector<std::size_t> capacities() const = 0;
  /// A thread holds this while it makes or runs a worker; on CUDA it selects the device.
  [[nodiscard]] virtual std::shared_ptr<void> enter_thread() const { return nullptr; }
  [[nodiscard]] virtual std::unique_ptr<RigidityWorker> make_worker(std::size_t capacity) const = 0;
};

using TargetList = std::vector<const TargetTables*>;

// Each puts the tables, which have to outlive the engine, into its backend's layout and memory.
namespace reference {
std::unique_ptr<RigidityEngine> upload(const SourceTables& source, const TargetList& targets);
}
namespace cpu {
std::unique_ptr<RigidityEngine> upload(const SourceTables& source, const TargetList& targets);
}
namespace cuda {
std::unique_ptr<RigidityEngine> upload(const SourceTables& source, const TargetList& targets,
                                       const Execution& execution);
}

}  // namespace pliant::kernels
