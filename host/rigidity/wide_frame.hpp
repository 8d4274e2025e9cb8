#pragma once

#include <array>
#include <vector>

#include "rigidity_tables.hpp"

namespace pliant::rigidity {

/// The deformation gradient of a wide part of the source: the least-squares one of four long edges and two
/// faces' normals. It is exact for a rigid motion, and little disturbed by local deformation.
class WideFrame {
 public:
  /// Each of `corners` gives two edges. `faces` index the source's.
  WideFrame(const kernels::SourceTables& source, const std::array<Triangle, 2>& corners,
            const std::array<Index, 2>& faces) {
    Mat3 gram{{}, {}, {}};
    for (std::size_t k = 0; k < 2; ++k) {
      const auto edge = [&](std::size_t to) {
        return (source.rest[corners[k][to]] - source.rest[corners[k][0]]) / source.diagonal;
      };
      const Vec3 area = cross(source.face(faces[k]).edge1, source.face(faces[k]).edge2);
      vectors_[k] = {edge(1), edge(2), area / std::sqrt(norm(area))};
      gram = gram + transpose(vectors_[k]) * vectors_[k];
      terms_[k] = {corners[k], static_cast<Index>(source.rest.size()) + faces[k]};
    }
    // This keeps the inverse finite if the places lie on a line.
    const double least = 1e-12 * (gram.x.x + gram.y.y + gram.z.z);
    for (Mat3& vectors : vectors_) vectors = vectors * inverse(gram + least * Mat3{});
  }

  /// The terms that give the change of these two vectors.
  [[nodiscard]] std::vector<kernels::SourceTerm> terms(const Vec3& first, const Vec3& second) const {
    std::vector<kernels::SourceTerm> all(terms_.begin(), terms_.end());
    for (std::size_t k = 0; k < 2; ++k) all[k].coefficients = {vectors_[k] * first, vectors_[k] * second};
    return all;
  }

 private:
  std::array<Mat3, 2> vectors_;
  std::array<kernels::SourceTerm, 2> terms_;
};

}  // namespace pliant::rigidity
