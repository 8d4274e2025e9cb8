#pragma once

#include <cstddef>
#include <vector>

#include "pliant/transfer.hpp"

namespace pliant {

/// As-rigid-as-possible deformation from handles alone.
///
/// It is factored once for the handle vertices in `options.handles`, and is then immutable. Pieces without a
/// handle follow the surface nearest to them.
class Arap {
 public:
  Arap(const Mesh& mesh, const RigidityOptions& options);

  /// The mesh's shape for each frame of handle positions.
  [[nodiscard]] Animation apply(const Animation& handles, const Execution& execution = {}) const;

  [[nodiscard]] const Notes& notes() const { return transfer_.notes(); }
  [[nodiscard]] Solver solver() const { return transfer_.solver(); }

 private:
  friend class ArapWorkspace;
  Transfer transfer_;
  std::vector<Vec3> handles_at_rest_;
};

/// As `TransferWorkspace`, for an `Arap`.
class ArapWorkspace {
 public:
  explicit ArapWorkspace(const Arap& arap, const Execution& execution = {})
      : workspace_(arap.transfer_, execution),
        handles_at_rest_(arap.handles_at_rest_),
        device_(execution.device) {}

  [[nodiscard]] Backend backend() const { return workspace_.backend(); }
  [[nodiscard]] std::size_t chunk_frames() const { return workspace_.chunk_frames(); }
  void record_history(bool record) { workspace_.record_history(record); }

  TransferResult apply(const Animation& handles);
  /// The same, reusing the memory that `result` holds from an earlier call.
  void apply(const Animation& handles, TransferResult& result);
  /// The same into the caller's own array of frames × vertices: on the host, or on the workspace's CUDA
  /// device. There the work follows what `stream` holds, and is complete on return.
  std::vector<FrameReport> apply_into(const Animation& handles, std::span<Vec3> output);
  std::vector<FrameReport> apply_into(const Animation& handles, DeviceFrames<float> output,
                                      CudaStream stream);

 private:
  [[nodiscard]] Animation guides_for(const Animation& handles) const;

  TransferWorkspace workspace_;
  std::vector<Vec3> handles_at_rest_;
  int device_;
};

}  // namespace pliant
