#pragma once

#include "formats/gltf/geometry.hpp"
#include "pliant/asset.hpp"

namespace pliant::io::gltf {

/// The mesh, its objects, the skeleton and the skin. Each object has its vertices as the file stores them.
Asset read_scene(Geometry& geometry);

}  // namespace pliant::io::gltf
