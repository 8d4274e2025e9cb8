#include "skin/skeleton.hpp"

#include "skin/shapes.hpp"

namespace pliant::skinning {
namespace {

Mat3 scaling_by(const Vec3& scale) { return {{scale.x, 0, 0}, {0, scale.y, 0}, {0, 0, scale.z}}; }

Rotation stored(const Rotation& turn, bool packed) {
  if (!packed) return {static_cast<float>(turn.w), as_floats(turn.v)};
  return {rounded(turn.w, 1 / Skeleton::kTurnSteps), rounded(turn.v, 1 / Skeleton::kTurnSteps)};
}

}  // namespace

Affine Node::local(const Key& posed) const {
  return {posed.rotation.unit().matrix() * scaling_by(scale), posed.translation};
}

Skeleton::Skeleton(Binding binding) : binding_(std::move(binding)), joints_(Joints::kLoose) {
  for (const auto& [parent, position] : binding_.joints) {
    nodes_.push_back({.key = {parent == kNoIndex ? position : position - binding_.joints[parent].position}});
  }
  prepare();
}

Skeleton::Skeleton(Binding binding, std::vector<Node> nodes)
    : binding_(std::move(binding)), nodes_(std::move(nodes)), joints_(Joints::kHinged) {
  prepare();
}

void Skeleton::prepare() {
  for (std::size_t j = 0; j < size(); ++j) {
    worlds_.push_back(space_of(j, worlds_) * nodes_[j].local(nodes_[j].key));
  }
  double total = 0;
  for (const Hold& hold : binding_.holds) total += hold.weight;
  loads_.resize(size());
  for (const Hold& hold : binding_.holds) {
    loads_[hold.bone].first += hold.weight / total;
    loads_[hold.bone].second += hold.weight / total * hold.rest;
  }
}

Affine Skeleton::space_of(std::size_t joint, std::span<const Affine> worlds) const {
  const Index parent = binding_.joints[joint].parent;
  return parent == kNoIndex ? nodes_[joint].above : worlds[parent] * nodes_[joint].above;
}

Vec3 Skeleton::centroid_in(std::span<const Affine> poses) const {
  Vec3 sum;
  for (std::size_t j = 0; j < size(); ++j) {
    sum += poses[j].linear * loads_[j].second + loads_[j].first * poses[j].translation;
  }
  return sum;
}

void Skeleton::to_keys(std::span<const Affine> poses, double step, std::span<Key> keys) const {
  // Each joint is taken from its parent as that was rounded, so that roundings do not add up along a limb.
  std::vector<Affine> worlds(size());
  for (std::size_t j = 0; j < size(); ++j) {
    const Node& node = nodes_[j];
    const Affine space = space_of(j, worlds);
    const Affine local = inverse(space) * poses[j] * worlds_[j];
    keys[j] = {slides(j) ? as_floats(rounded(local.translation, joints_ == Joints::kLoose ? step : 0))
                         : node.key.translation,
               stored(Rotation::of(local.linear * inverse(scaling_by(node.scale))), step > 0)};
    worlds[j] = space * node.local(keys[j]);
  }
  if (joints_ == Joints::kLoose) return;
  // Closing the joints has moved the mesh a little, which the roots take back.
  const Vec3 shift = centroid_in(poses) - centroid_in(to_poses(keys));
  for (std::size_t j = 0; j < size(); ++j) {
    if (slides(j)) {
      keys[j].translation = as_floats(keys[j].translation + inverse(nodes_[j].above.linear) * shift);
    }
  }
}

std::vector<Affine> Skeleton::to_poses(std::span<const Key> keys) const {
  std::vector<Affine> poses(size());
  for (std::size_t j = 0; j < size(); ++j) poses[j] = space_of(j, poses) * nodes_[j].local(keys[j]);
  for (std::size_t j = 0; j < size(); ++j) poses[j] = poses[j] * inverse(worlds_[j]);
  return poses;
}

}  // namespace pliant::skinning
