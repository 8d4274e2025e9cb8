#pragma once

#include <map>
#include <string>
#include <vector>

#include "pliant/asset.hpp"

namespace pliant::retargeting {

/// Its own; or if it has none, one with all its vertices.
std::vector<MeshObject> objects_of(const Asset& asset);

/// The part of a mesh that one bone holds.
struct Flesh {
  double area = 0;
  /// In the bone's own space.
  Vec3 centre{};
  /// For each bone whose flesh goes on from this one's, the length of the edges between them.
  std::map<Index, double> borders{};
};

/// One for each joint; with `parts`, only of those objects or materials. Objects that merely hang from a bone
/// count only if many bones have nothing else, so a robot's plates do and a knight's sword does not. `role`
/// is for messages.
std::vector<Flesh> flesh_of(const Asset& asset, const std::vector<std::string>& parts, std::string_view role);

}  // namespace pliant::retargeting
