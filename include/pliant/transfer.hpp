#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "pliant/animation.hpp"
#include "pliant/backend.hpp"
#include "pliant/correspondence.hpp"
#include "pliant/io.hpp"
#include "pliant/rigidity.hpp"

namespace pliant {

namespace rigidity {
struct Plan;
}

/// As-rigid-as-possible deformation transfer from one source to one target.
///
/// The constructor repairs, assembles and factors. The result is immutable, cheap to copy, and can be
/// shared between threads.
class Transfer {
 public:
  Transfer(const Mesh& source, const Mesh& target, const Correspondence& map,
           const RigidityOptions& options = {});

  /// The target's pose for each of the source's, with any handles held at rest.
  [[nodiscard]] Animation apply(const Animation& poses, const Execution& execution = {}) const;
  /// The same, with a frame of handle positions for each pose, or one frame for all.
  [[nodiscard]] Animation apply(const Animation& poses, const Animation& handles,
                                const Execution& execution = {}) const;

  /// What was repaired or assumed in order to solve.
  [[nodiscard]] const Notes& notes() const;
  /// The solver in use, never `kAuto`.
  [[nodiscard]] Solver solver() const;

 private:
  friend class Arap;
  friend class TransferWorkspace;
  explicit Transfer(std::shared_ptr<const rigidity::Plan> plan) : plan_(std::move(plan)) {}

  std::shared_ptr<const rigidity::Plan> plan_;
};

/// One target's share of a batch.
struct TransferResult {
  Animation frames{};
  std::vector<FrameReport> reports{};
};

/// A backend's tables and scratch memory, kept between batches. One thread uses it at a time.
class TransferWorkspace {
 public:
  explicit TransferWorkspace(const Transfer& transfer, const Execution& execution = {});
  /// Several targets of one source, which share its gradients. Each gets the result it would get alone.
  explicit TransferWorkspace(std::span<const Transfer> transfers, const Execution& execution = {});
  TransferWorkspace(TransferWorkspace&&) noexcept;
  TransferWorkspace& operator=(TransferWorkspace&&) noexcept;
  ~TransferWorkspace();

  [[nodiscard]] Backend backend() const;
  /// How many frames to pass at a time in order to keep the backend busy within `Execution::memory`.
  [[nodiscard]] std::size_t chunk_frames() const;
  /// Fills `FrameReport::history` from now on. On CUDA this waits for the device at each iteration.
  void record_history(bool record);

  /// A result for each target. `handles` is empty, or has each target's handle positions as in
  /// `Transfer::apply`; an empty animation holds that target's handles at rest.
  std::vector<TransferResult> apply(const Animation& poses, std::span<const Animation> handles = {});
  /// The same, reusing the memory that `results` holds from an earlier call.
  void apply(const Animation& poses, std::vector<TransferResult>& results,
             std::span<const Animation> handles = {});

  /// The same between the caller's own arrays of frames × vertices, with an output for each target.
  std::vector<std::vector<FrameReport>> apply_into(std::span<const Vec3> poses,
                                                   std::span<const std::span<Vec3>> outputs,
                                                   std::span<const Animation> handles = {});

  /// The same between buffers on the workspace's CUDA device, with an output for each target. The work
  /// follows what `stream` holds, and is complete on return.
  std::vector<std::vector<FrameReport>> apply(DeviceFrames<const float> poses,
                                              std::span<const DeviceFrames<float>> outputs, CudaStream stream,
                                              std::span<const Animation> handles = {});

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace pliant
