#pragma once

#include <span>
#include <vector>

#include "pliant/mesh.hpp"

namespace pliant {

/// Recomputes a mesh's normals for any pose, keeping the hard and smooth edges that its file had.
class Normals {
 public:
  explicit Normals(const Mesh& mesh);

  [[nodiscard]] const Mesh& mesh() const { return mesh_; }
  [[nodiscard]] std::size_t count() const { return count_; }
  /// The mesh's diagonal, or 1 if it has none.
  [[nodiscard]] double extent() const { return extent_ > 0 ? extent_ : 1; }
  /// For each corner, the index of its normal.
  [[nodiscard]] const std::vector<Index>& of_corner() const { return of_corner_; }
  /// Area-weighted unit normals; +z where the faces have no area.
  [[nodiscard]] std::vector<Vec3> compute(std::span<const Vec3> positions) const;
  /// The same, reusing the memory that `normals` holds.
  void compute(std::span<const Vec3> positions, std::vector<Vec3>& normals) const;

 private:
  const Mesh& mesh_;
  std::vector<Index> of_corner_;
  std::size_t count_ = 0;
  double extent_;
};

/// An area-weighted unit normal for each vertex, whatever edges the file had as hard.
std::vector<Vec3> vertex_normals(const Mesh& mesh, std::span<const Vec3> positions);

/// A smoothing label for a normal that a file stores: equal normals get equal labels.
Index smoothing_label(const Vec3& normal);

}  // namespace pliant
