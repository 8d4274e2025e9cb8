#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/rotation.hpp"
#include "skin/binding.hpp"
#include "skin/poser.hpp"

namespace pliant::skinning {

/// A joint in its parent's space, as a file animates it.
struct Key {
  Vec3 translation{};
  Rotation rotation{};
};

/// A joint at rest, as a file stores it.
struct Node {
  /// From the space that it is given in to its parent joint's, or for a root to the scene's.
  Affine above{};
  Key key{};
  Vec3 scale{1, 1, 1};

  [[nodiscard]] Affine local(const Key& posed) const;
};

/// A binding's joints as a tree of nodes. It turns poses into keys, and back.
class Skeleton {
 public:
  /// The unit of a rotation that is stored in 16 bits.
  static constexpr double kTurnSteps = 32767;

  /// With nodes that lie along the axes at rest. A mesh without joints has an empty one.
  explicit Skeleton(Binding binding);
  /// A file's own. Only its roots move other than by turning.
  Skeleton(Binding binding, std::vector<Node> nodes);

  [[nodiscard]] const Binding& binding() const { return binding_; }
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }
  [[nodiscard]] Joints joints() const { return joints_; }
  [[nodiscard]] bool slides(std::size_t joint) const {
    return joints_ == Joints::kLoose || binding_.joints[joint].parent == kNoIndex;
  }

  /// The keys are rounded as a file will: to floats, or with a `step` to its multiples and to 16-bit turns.
  void to_keys(std::span<const Affine> poses, double step, std::span<Key> keys) const;
  [[nodiscard]] std::vector<Affine> to_poses(std::span<const Key> keys) const;

 private:
  void prepare();
  [[nodiscard]] Affine space_of(std::size_t joint, std::span<const Affine> worlds) const;
  [[nodiscard]] Vec3 centroid_in(std::span<const Affine> poses) const;

  Binding binding_;
  std::vector<Node> nodes_;
  Joints joints_;
  /// Each joint in the scene, at rest.
  std::vector<Affine> worlds_;
  /// Each bone's share of all the weights, and that times the centre of what it holds.
  std::vector<std::pair<double, Vec3>> loads_;
};

}  // namespace pliant::skinning
