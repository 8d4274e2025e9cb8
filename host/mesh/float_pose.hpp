#pragma once

#include <span>
#include <vector>

#include "mesh/normals.hpp"

namespace pliant {

/// One pose of floats with its normals, for a writer that stores both as floats. Each point is one SIMD
/// vector, which makes this several times quicker than `Normals::compute`. It keeps its memory from pose to
/// pose.
class FloatPose {
 public:
  /// `coordinates` has three for each vertex of the normals' mesh.
  void assign(const Normals& normals, const float* coordinates);

  /// These give three numbers for each entry of `order`: its position or normal, less the three in `base`.
  /// The normal of `kNoIndex` is +z.
  void position_offsets(std::span<const Index> order, std::span<const float> base,
                        std::vector<float>& out) const;
  void normal_offsets(std::span<const Index> order, std::span<const float> base,
                      std::vector<float>& out) const;

  /// The fourth number is unused.
  using Point [[gnu::vector_size(16)]] = float;

 private:
  std::vector<Point> positions_;
  /// The last is +z.
  std::vector<Point> normals_;
};

}  // namespace pliant
