#pragma once

#include <span>

#include "formats/gltf/nodes.hpp"

namespace pliant::io::gltf {

/// What Pliant wrote an animation at. glTF itself has no frames.
std::optional<double> stated_rate(const JsonView& animation);

/// The tracks and the rate of an animation. `first_shapes` has, for each node, the first blendshape of each
/// copy of its mesh.
Clip read_clip(Document& document, const JsonView& animation, const NodeTree& tree,
               std::span<const std::vector<Index>> first_shapes, Notes& notes);

}  // namespace pliant::io::gltf
