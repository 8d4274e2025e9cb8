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
  /// Calls `take` with each frame's number and poses, in order. With `misses`, each frame then gets the
  /// distances that are left by the poses as `take` has changed them.
  void pose(const Frames& frames, Verifier* verifier,
            const std::function<void(std::size_t, std::span<Affine>)>& take,
            std::span<kernels::SkinMiss> misses = {});

 private:
  struct Stage {
    kernels::PoseTables tables;
    int sweeps;
  };

  /// Gives the engine the frames from `first` on, and each of `centres` the point that one is taken about.
  void load(const Frames& frames, const Frames::Player& player, std::size_t first, std::span<Vec3> centres);
  [[nodiscard]] std::vector<Affine> solve(kernels::SkinEngine& engine, std::span<const Vec3> centres) const;
  [[nodiscard]] kernels::SkinTerms skin_terms() const;
  void measure(std::span<const Affine> poses, std::span<const Vec3> centres,
               std::span<kernels::SkinMiss> misses);
  [[nodiscard]] std::vector<Affine> expected_poses(const Frames& frames, std::size_t frame,
                                                   const Vec3& centre) const;

  BoundMesh mesh_;
  Scaling scaling_;
  Device device_;
  std::unique_ptr<kernels::SkinEngine> engine_;
  std::vector<Stage> stages_;
  Animation points_;
  /// Empty until a skin is measured.
  kernels::SkinTerms terms_;
};

}  // namespace pliant::skinning
