#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "blend.hpp"
#include "pliant/morph.hpp"
#include "pliant/transfer.hpp"

namespace pliant::morph {

/// A triangle on its way: it stretches, then turns by `own`, and then with its whole piece by `common`.
struct Turning {
  /// Rotation vectors, which may be longer than π.
  Vec3 common;
  Vec3 own;
  /// Its centre swings by `orbit` about a pivot, so that loose pieces keep their places on a body that turns.
  Vec3 orbit;
  /// At both ends: that pivot, its centre from there, and its corners from that; the last two before they
  /// turn.
  std::array<Vec3, 2> pivot;
  std::array<Vec3, 2> centre;
  std::array<std::array<Vec3, 3>, 2> corners;
};

/// Loose triangles say how each would move, and a transfer finds the one skin that is nearest to them.
struct Skin {
  std::vector<Turning> triangles;
  Transfer transfer;
  /// For each of the mesh's vertices, the vertex of the skin that it moves with; and for each of those, its
  /// own.
  std::vector<Index> node_of;
  std::vector<Index> vertex_of;

  /// The loose triangles' corners.
  void pose(double amount, std::span<Vec3> corners) const;
};

struct Plan {
  Mesh mesh;
  std::vector<Vec3> last_frame;
  /// Without one, vertices travel in straight lines.
  std::optional<Skin> skin{};
  Notes notes{};
  kernels::Pace pace{};
  /// Empty, or for each vertex: its delay as an x, and its last colour.
  std::vector<Vec3> delays{};
  std::vector<Color> last_colors{};
};

Plan plan_facets(const Mesh& a, const Mesh& b, std::span<const Index> main, bool blend_colors);
Plan plan_surface(const Mesh& a, const Mesh& b, std::span<const Marker> markers, bool blend_colors);

/// Throws `InputError` unless `main` is a matching between these meshes.
void check_matching(const Mesh& a, const Mesh& b, std::span<const Index> main);

}  // namespace pliant::morph
