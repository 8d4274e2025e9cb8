#pragma once

#include <array>
#include <vector>

#include "face_tables.hpp"
#include "ground_tables.hpp"
#include "linear.hpp"
#include "pliant/geometry.hpp"

// A rigidity solve, compiled into flat tables. docs/rigidity.md derives them.
//
// Both meshes are scaled to a diagonal of 1, and the target is turned into the source's orientation. The
// unknowns are displacements from rest, so a prefix δ below means "posed minus rest".

namespace pliant::kernels {

/// A pose becomes the source's *field*: a row with each vertex's displacement, less the pivot's, and then a
/// row with the change of each triangle's scaled normal, (e₁ × e₂) / √‖e₁ × e₂‖. Every deformation gradient
/// is linear in that field.
struct SourceTables {
  struct Face {
    Triangle vertices{};
    Vec3 edge1;
    Vec3 edge2;
  };

  /// In the user's units.
  std::vector<Vec3> rest;
  double diagonal = 1;
  /// Its displacement is the frame's *travel*, which stays in double precision.
  Index pivot = 0;
  std::vector<Face> faces;

  [[nodiscard]] Index field_rows() const { return static_cast<Index>(rest.size() + faces.size()); }
};

/// A triangle at rest, with the orthonormal tangents t₁ (along its first edge) and t₂.
/// Its surface gradient is F = [t₁ + g₁₁·δe₁, t₂ + g₁₂·δe₁ + g₂₂·δe₂].
struct RestTriangle {
  Triangle nodes{};
  std::array<Vec3, 2> tangents{};
  double g11 = 0;
  double g12 = 0;
  double g22 = 0;
};

struct Element {
  RestTriangle rest;
  /// Area times animation weight, and area times rigidity.
  double animation = 0;
  double rigidity = 0;
  /// A relaxation pass blends `own_weight` of the fitted rotation with these; the four sum to 1.
  /// A missing neighbour is the element itself, with weight 0.
  Triangle neighbours{};
  std::array<double, 3> neighbour_weights{};
  double own_weight = 1;
};

/// One source triangle's share of an element's S: δS·tₖ += c[k].x·δe₁ + c[k].y·δe₂ + c[k].z·δn.
struct SourceTerm {
  /// Field rows.
  Triangle vertices{};
  Index normal = 0;
  std::array<Vec3, 2> coefficients{};
};

/// A point that is carried, not solved for. With R the rotation of `frame`, it moves by
/// u[anchor] + (R − I)·offset + gain·(field[source] − field[source_anchor]).
struct Follower {
  RestTriangle frame;
  Index anchor = 0;
  Vec3 offset;
  Index source = 0;
  Index source_anchor = 0;
  double gain = 0;
};

/// Gradients fix no position, so a connected piece is moved by its parent's translation plus the sum of its
/// rows of `from_source`·field + `from_target`·u. The rows are short, which keeps float sums accurate.
struct Piece {
  Index first_row = 0;
  Index end_row = 0;
  /// An earlier piece, or `kNoIndex`.
  Index parent = kNoIndex;
  /// Whether it travels with the handles rather than with the source.
  Index held = 0;
};

/// vertex = rest + travel + diagonal · orientation · (u[row] + translation[piece]).
struct Output {
  Index row = 0;
  Index piece = 0;
};

struct TargetTables {
  /// Rows of u: free nodes in elimination order, handles, one pin for each piece with no handle; followers.
  Index free_count = 0;
  Index handle_count = 0;
  Index node_count = 0;

  std::vector<Element> elements;
  /// False if no element has rigidity, which makes the problem linear.
  bool rigid = false;
  std::vector<Index> term_offsets{0};
  std::vector<SourceTerm> terms;
  LinearTables system;

  std::vector<Follower> followers;
  std::vector<Piece> pieces;
  SparseMatrix from_source;
  SparseMatrix from_target;

  std::vector<Output> outputs;
  /// In the user's units.
  std::vector<Vec3> rest;
  double diagonal = 1;
  Mat3 orientation;
  /// Target units for each unit of the source's travel.
  double travel_scale = 1;
  FaceTables face;
  GroundTables ground;

  [[nodiscard]] bool is_face() const { return !face.vertices.empty(); }
  [[nodiscard]] bool is_grounded() const { return !ground.vertices.empty(); }
  [[nodiscard]] Index row_count() const { return node_count + static_cast<Index>(followers.size()); }
};

}  // namespace pliant::kernels
