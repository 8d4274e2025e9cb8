#pragma once

#include <span>
#include <string>
#include <vector>

#include "pliant/preview.hpp"

namespace pliant::preview {

/// Whether an object, a group or a material of the mesh has this name.
bool has_part(const Mesh& mesh, const std::string& name);

/// A `PreviewAim`, looked up in a mesh.
class Aim {
 public:
  /// Throws `InputError` if the mesh has no such vertex or part.
  Aim(const PreviewAim& aim, const Mesh& mesh);

  /// Where it is in a frame; empty for the whole mesh.
  [[nodiscard]] std::vector<Vec3> points(std::span<const Vec3> positions) const;

 private:
  std::vector<Vec3> fixed_;
  std::vector<Index> vertices_;
};

}  // namespace pliant::preview
