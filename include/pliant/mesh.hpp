#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "pliant/error.hpp"
#include "pliant/geometry.hpp"

#pragma GCC visibility push(default)
namespace pliant {

/// Largest mesh that is read or solved.
inline constexpr std::size_t kMaxVertices = 200'000'000;
inline constexpr std::size_t kMaxCorners = 2'000'000'000;

/// Texture coordinates with the origin at the bottom left, as in OBJ.
using Uv = std::array<double, 2>;
/// Red, green and blue in sRGB, as a painter picks them, and alpha; each from 0 to 1.
using Color = std::array<float, 4>;

/// A run of faces with the same names. It ends where the next part begins.
struct Part {
  Index first_face = 0;
  std::string object{};
  std::string group{};
  std::string material{};

  friend bool operator==(const Part&, const Part&) = default;
};

/// Materials and textures, carried from a file to its outputs. Opaque.
struct Appearance;

/// A polygon mesh as its file stored it. Only `positions` is required; a mesh without faces is a point cloud.
struct Mesh {
  /// What messages call this mesh: its path, if it came from a file.
  std::string name{};
  std::vector<Vec3> positions{};

  /// Face f has the vertices `corners[face_offsets[f]]` up to `corners[face_offsets[f + 1]]`.
  std::vector<Index> face_offsets{0};
  std::vector<Index> corners{};

  std::vector<Uv> uvs{};
  /// Empty, or for each corner its index in `uvs` or `kNoIndex`.
  std::vector<Index> corner_uvs{};
  /// Further UV sets, each with one entry a vertex.
  std::vector<std::vector<Uv>> extra_uvs{};
  /// Empty, or a label for each corner: corners at one place share a normal if their labels are equal.
  /// Normals themselves are recomputed for each frame that is written.
  std::vector<Index> corner_smoothing{};
  /// Empty, or one colour a vertex.
  std::vector<Color> colors{};
  /// Empty, or one colour a face.
  std::vector<Color> face_colors{};
  /// Empty, or runs that start at face 0 and rise.
  std::vector<Part> parts{};
  std::shared_ptr<const Appearance> appearance{};
  /// What the file held that a mesh cannot, one sentence each.
  Notes notes{};

  [[nodiscard]] std::size_t vertex_count() const { return positions.size(); }
  [[nodiscard]] std::size_t face_count() const { return face_offsets.empty() ? 0 : face_offsets.size() - 1; }
  [[nodiscard]] std::span<const Index> face(std::size_t f) const {
    return std::span(corners).subspan(face_offsets[f], face_offsets[f + 1] - face_offsets[f]);
  }

  void add_face(std::span<const Index> vertices);
  void add_face(std::initializer_list<Index> vertices) { add_face({vertices.begin(), vertices.size()}); }
};

/// Throws `InputError` unless the arrays agree in size, indices are in range and coordinates are finite.
void validate(const Mesh& mesh);

/// Whether the meshes have as many vertices and the same polygons.
bool same_faces(const Mesh& a, const Mesh& b);

/// The length of the bounding box's diagonal; 0 for no points.
double diagonal(std::span<const Vec3> points);

}  // namespace pliant
#pragma GCC visibility pop
