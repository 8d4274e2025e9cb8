#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "device/backend.hpp"
#include "pliant/verify.hpp"
#include "skin/bound_mesh.hpp"
#include "skin/frames.hpp"

namespace pliant::skinning {

enum class Joints {
  kLoose,   ///< A bone may slide from its parent, where that fits the frames better.
  kHinged,  ///< Bones stay together at their joints, as nearly as can be.
};

/// Poses a mesh's bones to frames, on a backend.
class Poser {
 public:
  Poser(BoundMesh mesh, Joints joints, const Device& device);

  /// Of posing so many frames.
  static Workload workload(std::size_t vertices, std::size_t bones, std::size_t frames);

  [[nodiscard]] const BoundMesh& mesh() const { return mesh_; }
  [[nodiscard]] const Execution& execution() const { return device_.execution(); }
  /// Calls `take` with each frame's number and poses, in order.
  void pose(const Frames& frames, Verifier* verifier,
            const std::function<void(std::size_t, std::span<const Affine>)>& take);

 private:
  struct Stage {
    kernels::PoseTables tables;
    int sweeps;
  };

  [[nodiscard]] std::vector<Affine> solve(kernels::SkinEngine& engine, std::span<const Vec3> points,
                                          std::span<const Vec3> centroids) const;
  void verify(Verifier& verifier, std::size_t frame, std::span<const Vec3> points, const Vec3& centroid,
              std::span<const Affine> found) const;

  BoundMesh mesh_;
  Scaling scaling_;
  Device device_;
  std::unique_ptr<kernels::SkinEngine> engine_;
  std::vector<Stage> stages_;
};

}  // namespace pliant::skinning
