#pragma once

#include <string>
#include <vector>

#include "retarget/flesh.hpp"
#include "retarget/names.hpp"
#include "retarget/poses.hpp"

namespace pliant::retargeting {

/// The bones of one character, as the tree that its anatomy has. That leaves out roots, controls and markers,
/// and hangs a foot from its shin even if the file hangs it from the root. Every list has an entry for each
/// joint of the whole skeleton.
class Body {
 public:
  /// `parts` and `role` are as for `flesh_of`. Throws `InputError` if the asset has no bones.
  Body(const Asset& asset, const std::vector<std::string>& parts, std::string_view role);

  [[nodiscard]] Index top() const { return order[0]; }
  [[nodiscard]] bool has(Index joint) const { return joint == top() || parents[joint] != kNoIndex; }
  /// The root; without one, whatever the body hangs from, or `kNoIndex`.
  [[nodiscard]] Index carrier() const { return root != kNoIndex ? root : skeleton.joints[top()].parent; }
  [[nodiscard]] const Vec3& place(Index joint) const { return pose[joint].translation; }
  /// Where a bone ends, as far as a marker or its flesh shows that; else its place.
  [[nodiscard]] Vec3 tip(Index joint) const { return pose[joint].matrix()(ends_[joint]); }
  /// Along the longest way down from a joint to a tip.
  [[nodiscard]] double reach(Index joint) const { return reaches_[joint]; }
  /// The joint, and the main child of each in turn.
  [[nodiscard]] std::vector<Index> chain_from(Index joint) const;
  /// From one joint to another, with both.
  [[nodiscard]] std::vector<Index> path(Index from, Index to) const;
  /// From a point to the bone that starts at a joint and ends at its tip.
  [[nodiscard]] double distance_to_bone(const Vec3& point, Index joint) const;

  void hang(Index joint, Index parent);
  void set_pose(Transforms in_scene);

  std::string name;
  Skeleton skeleton;
  std::vector<Meaning> meanings;
  std::vector<Flesh> flesh;
  bool has_flesh = false;

  /// `kNoIndex` for the top, and for whatever is not in the body.
  std::vector<Index> parents;
  std::vector<std::vector<Index>> children;
  /// Its joints alone, parents first.
  std::vector<Index> order;
  /// The bone above the body that carries root motion, or `kNoIndex`.
  Index root = kNoIndex;
  /// In the scene, in metres.
  Transforms pose;
  /// The longest way through the tree.
  double size = 0;
  /// Other characters in the same file.
  std::size_t others = 0;

 private:
  class Finder;
  void measure();

  /// Each in its joint's own space.
  std::vector<Vec3> ends_;
  std::vector<double> reaches_;
  std::vector<Index> main_children_;
};

}  // namespace pliant::retargeting
