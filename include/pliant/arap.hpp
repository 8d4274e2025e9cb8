#pragma once

#include <cstddef>
#include <vector>

#include "pliant/tet_mesh.hpp"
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
  /// For a solid, whose every piece needs a handle. A frame has its points, and then those of `surface`.
  /// Those, and any point that is in no tetrahedron, ride in the nearest one.
  Arap(const TetMesh& volume, const RigidityOptions& options, std::span<const Vec3> surface = {});

  /// With another rigidity. Only the numbers of its factor are found again.
  [[nodiscard]] Arap repainted(const Weights& rigidity) const;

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
  friend class JoinedWorkspace;
  friend const rigidity::Plan& plan_of(const Arap& arap) { return plan_of(arap.transfer_); }
  explicit Arap(Transfer transfer) : transfer_(std::move(transfer)) {}

  Transfer transfer_;
};

/// A backend's tables and scratch memory for an `Arap`, kept between batches. One thread uses it at a time.
/// Its members other than `apply` are those of a `TransferWorkspace`.
class ArapWorkspace {
 public:
  explicit ArapWorkspace(const Arap& arap, const Execution& execution = {})
      : workspace_(arap.transfer_, execution), arap_(arap) {}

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
  Arap arap_;
};

}  // namespace pliant
#pragma GCC visibility pop
