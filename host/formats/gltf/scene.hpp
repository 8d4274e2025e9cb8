#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "formats/gltf/builder.hpp"
#include "formats/units.hpp"

// The nodes that every form of GLB output has.

namespace pliant::io::gltf {

inline Json as_json(const Vec3& p) { return {p.x, p.y, p.z}; }

/// Takes the place of any transform or matrix that the node has.
void set_transform(Json& node, const Transform& transform);

/// Has a node show the first of the meshes that one mesh was written as, and new children of it, with its
/// skin, the others. Returns all those nodes.
std::vector<std::size_t> show_meshes(Builder& builder, std::size_t node, std::span<const std::size_t> meshes);

/// The roots of a scene that has these nodes in metres with y up: the nodes themselves, or a new one above
/// them.
Json in_metres(Builder& builder, Json nodes, const Units& units, Notes& notes);

}  // namespace pliant::io::gltf
