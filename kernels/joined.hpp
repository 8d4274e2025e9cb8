#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "rigidity.hpp"

// Whole solves of many small meshes in one launch. Only a GPU needs it: a CPU's threads each take a mesh.
// A frame gets the bits that `RigidityKernels` would give it.

namespace pliant::kernels {

/// It has a direct solve, no stack and no stage.
struct JoinedMesh {
  const SourceTables* source = nullptr;
  const TargetTables* target = nullptr;
  int iterations = 0;
  int passes = 0;
  /// For each iteration. The last one stands for all that follow, and none is marked as `last`.
  std::vector<StepRule> rules{};
};

/// Some frames of one mesh.
struct JoinedFrames {
  std::size_t mesh = 0;
  PointsIn poses;
  HandleMotion handles;
  PointsOut result;
  /// It has an entry for each.
  std::span<FrameStatus> status;
};

class JoinedEngine {
 public:
  virtual ~JoinedEngine() = default;

  /// Scratch for one frame.
  [[nodiscard]] virtual std::size_t frame_bytes(std::size_t mesh) const = 0;
  /// It is complete on return.
  virtual void solve(std::span<const JoinedFrames> all, CudaStream producer) = 0;
};

namespace cuda {
/// The meshes' tables have to outlive it.
std::unique_ptr<JoinedEngine> joined_engine(const Execution& execution, std::span<const JoinedMesh> meshes);
}  // namespace cuda

}  // namespace pliant::kernels
