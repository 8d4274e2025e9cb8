#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "mesh/normals.hpp"
#include "skin/armature.hpp"
#include "skin/shapes.hpp"

namespace pliant::skinning {

struct MotionOptions {
  /// With this, shapes correct what the bones leave, to within this distance.
  std::optional<double> tolerance{};
  /// A power of two that lengths are rounded to multiples of, or 0.
  double step = 0;
  /// Of the mesh, if the shapes are to have offsets for its normals.
  const Normals* normals = nullptr;
  Verifier* verifier = nullptr;
};

/// Frames as an engine plays them: shapes are added to the mesh at rest, and then its skin is applied.
struct Motion {
  /// Frames × joints.
  std::vector<Transform> keys;
  /// For each frame, how far the whole mesh is moved; empty if it has joints for that, or stays about.
  std::vector<Vec3> travel;
  Shapes shapes;
  /// Shapes × normals.
  std::vector<Vec3> normal_offsets;
  /// Of the distances from the frames' vertices.
  double sum_of_squares = 0;
  double furthest = 0;
  /// Where that is, if there was a tolerance.
  std::size_t worst_frame = 0;
  std::size_t worst_vertex = 0;
  /// Whether the bones flatten the mesh there, so that no shape can move it.
  bool is_flattened = false;
};

/// `furthest` is past the tolerance only if nothing could be found that keeps it.
Motion fit_motion(const Armature& armature, const Frames& frames, const MotionOptions& options,
                  const Device& device);

}  // namespace pliant::skinning
