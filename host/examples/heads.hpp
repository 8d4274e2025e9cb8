#pragma once

#include <vector>

#include "pliant/correspondence.hpp"
#include "pliant/mesh.hpp"

namespace pliant::examples {

/// What the three uses of rigidity in docs/faces.md need. The heads face +z, with y up and loose eyeballs.
struct Heads {
  /// A coarse mask with holes at the eyes and mouth, and the same with its jaw open.
  Mesh capture;
  Mesh capture_open;
  Mesh head;
  std::vector<Marker> capture_markers;
  std::vector<Index> neck;

  /// The head wrinkling its small nose, and a wolf with a long one.
  Mesh head_sneer;
  Mesh wolf;
  std::vector<Marker> wolf_markers;
  std::vector<double> snout_rigidity;

  /// A vertex on the head's cheek, where to pull it, rigidity around it, and the skin beyond.
  Index pin = 0;
  Vec3 pin_position;
  std::vector<double> cheek_rigidity;
  std::vector<Index> beyond_cheek;
};

Heads make_heads();

}  // namespace pliant::examples
