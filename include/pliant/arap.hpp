#pragma once

#include <cstddef>
#include <vector>

#include "pliant/transfer.hpp"

#pragma GCC visibility push(default)
namespace pliant {

/// As-rigid-as-possible deformation from handles alone.
///
/// It is factored once for the handle vertices in `options.handles`, and is then immutable. Pieces without a
/// handle follow the surface nearest to them.
class Arap {
 public:
  Arap(const Mesh& mesh, const RigidityOptions& options);

  /// The mesh's shape for each frame of handle positions. The result's notes say if a frame did not
  /// converge. Each frame is solved on its own, unless the handles `need_warm_start`.
  [[nodiscard]] Animation apply(const Animation& handles, const Execution& execution = {}) const;

  [[nodiscard]] bool need_warm_start(const Animation& handles) const {
    return transfer_.need_warm_start(handles);
  }

  [[nodiscard]] const Notes& notes() const { return transfer_.notes(); }
  [[nodiscard]] Solver solver() const { return transfer_.solver(); }
  [[nodiscard]] Workload workload(std::size_t frames) const { return transfer_.workload(frames); }

 private:
  friend class ArapWorkspace;
  Transfer transfer_;
  std::vector<Vec3> handles_at_rest_;
};

/// A backend's tables and scratch memory for an `Arap`, kept between batches. One thread uses it at a time.
/// Its members other than `apply` are those of a `TransferWorkspace`.
class ArapWorkspace {
 public:
  explicit ArapWorkspace(const Arap& arap, const Execution& execution = {})
      : workspace_(arap.transfer_, execution), handles_at_rest_(arap.handles_at_rest_) {}

  [[nodiscard]] const Execution& execution() const { return workspace_.execution(); }
  [[nodiscard]] Backend backend() const { return workspace_.backend(); }
  [[nodiscard]] std::size_t chunk_frames() const { return workspace_.chunk_frames(); }
  void record_history(bool record) { workspace_.record_history(record); }
  [[nodiscard]] Convergence convergence() const { return workspace_.convergence(); }

  /// The mesh's shape for each frame of handle positions. `output` has as many frames as `handles`.
  SolveReport apply(ConstFrameView handles, FrameView output, const ApplyOptions& options = {});
  SolveReport resume(ConstFrameView handles, FrameView output, const Continuation& continuation,
                     const ApplyOptions& options = {});
  /// There are no poses to ask for the gradient by.
  GradientReport gradient(ConstFrameView handles, const GradientRequest& request,
                          const Continuation& continuation = {}, CudaStream stream = nullptr);

 private:
  TransferWorkspace workspace_;
  std::vector<Vec3> handles_at_rest_;
};

}  // namespace pliant
#pragma GCC visibility pop
