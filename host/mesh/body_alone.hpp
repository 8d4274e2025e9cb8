#pragma once

#include <span>
#include <vector>

#include "pliant/mesh.hpp"

namespace pliant {

/// A mesh without what only stands or lies around its character: a floor, a base, a prop or a second figure.
/// Pairing and rigging look at this alone.
class BodyAlone {
 public:
  /// `wanted` has a flag for each face that is the character's for certain, or is empty. Any piece goes that
  /// has none of them, nor one of the `marked` vertices, and reaches well outside them. Teeth and eyes stay.
  /// With no flags, a flat piece goes that all the rest stands on. `whole` has to outlive this.
  BodyAlone(const Mesh& whole, std::span<const char> wanted, std::span<const Index> marked);

  [[nodiscard]] bool is_whole() const { return vertices_.empty(); }
  [[nodiscard]] const Mesh& mesh() const { return is_whole() ? whole_ : part_; }
  /// Between the whole's numbers and the body's.
  [[nodiscard]] Index own_vertex(Index vertex) const {
    return vertex < numbers_.size() ? numbers_[vertex] : vertex;
  }
  [[nodiscard]] Index whole_vertex(Index vertex) const { return is_whole() ? vertex : vertices_[vertex]; }
  [[nodiscard]] Index whole_triangle(Index triangle) const {
    return is_whole() ? triangle : triangles_[triangle];
  }
  /// Of a flag for each of the whole's triangles, or for none.
  [[nodiscard]] std::vector<char> own_triangles(std::span<const char> flags) const;

 private:
  const Mesh& whole_;
  Mesh part_;
  std::vector<Index> numbers_;
  std::vector<Index> vertices_;
  std::vector<Index> triangles_;
};

}  // namespace pliant
