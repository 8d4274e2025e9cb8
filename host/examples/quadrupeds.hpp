#pragma once

#include <vector>

#include "pliant/animation.hpp"
#include "pliant/correspondence.hpp"
#include "pliant/mesh.hpp"

namespace pliant::examples {

/// A rigged dog that gallops, and a sauropod with other proportions, other faces and no rig.
struct Quadrupeds {
  Mesh dog;
  Animation gallop;
  Mesh sauropod;
  std::vector<Marker> markers;
};

Quadrupeds make_quadrupeds();

}  // namespace pliant::examples
