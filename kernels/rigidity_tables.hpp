#pragma once

#include <array>
#include <memory>
#include <vector>

#include "contact_tables.hpp"
#include "elements.hpp"
#include "face_tables.hpp"
#include "linear.hpp"
#include "pliant/geometry.hpp"
#include "stack.hpp"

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
  std::vector<Triangle> faces;

  [[nodiscard]] Face face(std::size_t f) const { return face_on(faces[f]); }
  [[nodiscard]] Face face_on(const Triangle& t) const {
    return {t, (1 / diagonal) * (rest[t[1]] - rest[t[0]]), (1 / diagonal) * (rest[t[2]] - rest[t[0]])};
  }
  [[nodiscard]] Index field_rows() const { return static_cast<Index>(rest.size() + faces.size()); }
};

/// The source of a solve that only handles move: one triangle, whose turn is every element's first rotation.
inline constexpr std::array<Vec3, 3> kGuide{{{0, 0, 0}, {1, 0, 0}, {0, 1, 0}}};
inline constexpr double kGuideDiagonal = std::numbers::sqrt2;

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
  /// Rows of u: free nodes in elimination order, handles, one pin for each piece with no handle; followers;
  /// riders.
  Index free_count = 0;
  Index handle_count = 0;
  Index node_count = 0;

  Elements elements;
  /// False if no element has rigidity, which makes the problem linear.
  bool rigid = false;
  std::vector<Index> term_offsets{0};
  /// For each term: the source's face, if it is that face's even share of its element; else the number of
  /// faces plus its place in `other_terms`.
  std::vector<Index> term_sources;
  std::vector<SourceTerm> other_terms;
  LinearTables system;
  /// Set if each frame has a rigidity of its own; the system then has no factor. An element's input is its
  /// rigidity plus its animation weight, and a link's is its weight.
  std::shared_ptr<const StackTables> stack;

  std::vector<Follower> followers;
  /// The points that a volume carries, each as a sum of nodes.
  SparseMatrix riders;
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
  SurfaceContact contact;

  /// Term k, which belongs to element e with these tangents.
  [[nodiscard]] SourceTerm term(const SourceTables& source, std::size_t e, Index k,
                                const std::array<Vec3, 2>& tangents) const {
    const Index f = term_sources[k];
    if (f >= source.faces.size()) return other_terms[f - source.faces.size()];
    const auto [vertices, edge1, edge2] = source.face(f);
    const Mat3 frame = (1.0 / (term_offsets[e + 1] - term_offsets[e])) * triangle_frame(edge1, edge2);
    return {vertices, static_cast<Index>(source.rest.size()) + f, {frame * tangents[0], frame * tangents[1]}};
  }
  [[nodiscard]] bool is_face() const { return !face.vertices.empty(); }
  [[nodiscard]] bool has_contact() const { return !contact.tables.empty(); }
  [[nodiscard]] Index first_rider() const { return node_count + static_cast<Index>(followers.size()); }
  [[nodiscard]] Index row_count() const { return first_rider() + riders.row_count(); }
};

}  // namespace pliant::kernels
