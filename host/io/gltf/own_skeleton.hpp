#pragma once

#include <cstddef>
#include <vector>

#include "io/gltf/geometry.hpp"
#include "skin/skeleton.hpp"

namespace pliant::io::gltf {

/// The joints of a glTF file that move its vertices, from all its skins, at rest in their stored pose.
struct OwnSkeleton {
  skinning::Skeleton skeleton;
  /// Each joint's node.
  std::vector<std::size_t> nodes;
};

/// Throws `InputError` if the file has no skin, or one that cannot be posed.
OwnSkeleton own_skeleton(Geometry& geometry);

}  // namespace pliant::io::gltf
