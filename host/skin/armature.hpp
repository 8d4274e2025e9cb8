#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "retarget/figure.hpp"
#include "skin/bound_mesh.hpp"
#include "skin/poser.hpp"

namespace pliant::skinning {

/// The bones of an asset that a fit moves. It turns their poses into keys, which are their transforms within
/// their parents, and back.
class Armature {
 public:
  /// Loose joints are all the bones. Hinged ones are those that move a vertex, and those between them; only
  /// their roots move other than by turning. With the asset's `figure`, so do those that do not hang from
  /// their limbs, and digits keep natural limits. Throws `InputError` for a bone that cannot be posed.
  Armature(const Asset& asset, Joints joints, const retargeting::Figure* figure = nullptr);

  [[nodiscard]] const BoundMesh& mesh() const { return mesh_; }
  /// Among the asset's joints.
  [[nodiscard]] const std::vector<Index>& bones() const { return bones_; }
  [[nodiscard]] std::size_t size() const { return bones_.size(); }
  [[nodiscard]] Joints joints() const { return joints_; }
  [[nodiscard]] bool slides(std::size_t bone) const {
    return joints_ == Joints::kLoose || mesh_.joints[bone].parent == kNoIndex;
  }

  /// The keys are rounded as a file will: to floats, or with a `step` to its multiples and to 16-bit turns.
  void to_keys(std::span<const Affine> poses, double step, std::span<Transform> keys) const;
  [[nodiscard]] std::vector<Affine> to_poses(std::span<const Transform> keys) const;

 private:
  struct Rest {
    /// The nearest bone above it in the file.
    Index parent = kNoIndex;
    /// From its parent joint's space to that of the bone above it, or for a root to the scene's.
    Affine above;
    Transform local;
    Affine world;
    /// Its share of all the weights, and that times the centre of what it holds.
    double load = 0;
    Vec3 moment{};
    /// The most degrees that it turns from its rest, if there is a limit.
    double limit = 0;
  };

  void follow(const retargeting::Figure& figure);
  [[nodiscard]] Affine space_of(std::size_t bone, std::span<const Affine> worlds) const;
  [[nodiscard]] Vec3 centroid_in(std::span<const Affine> poses) const;

  std::vector<Index> bones_;
  BoundMesh mesh_;
  Joints joints_;
  std::vector<Rest> rests_;
};

}  // namespace pliant::skinning
