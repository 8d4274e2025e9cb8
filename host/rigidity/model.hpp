#pragma once

#include <span>
#include <vector>

#include "mesh/surface.hpp"
#include "pliant/correspondence.hpp"
#include "pliant/rigidity.hpp"
#include "rigidity/options.hpp"
#include "rigidity_tables.hpp"

namespace pliant::rigidity {

/// What the source's gradients are for.
enum class SourceRole {
  kDrives,      ///< Matched triangles follow them.
  kStartsOnly,  ///< They only give the first rotations.
};

/// An element that is no triangle of the surface: a spring whose second gradient column is a difference
/// between nodes, and whose terms give that difference's goal.
struct Link {
  kernels::RestTriangle rest;
  double weight = 0;
  std::vector<kernels::SourceTerm> terms;
  /// The triangle whose animation weight its own is in proportion to, if any.
  Index follows = kNoIndex;
};
inline constexpr std::array<Vec3, 2> kAnyTangents{{{1, 0, 0}, {0, 1, 0}}};

/// The weight of a link that should not give at all. An ordinary edge has a weight near 1.
inline constexpr double kFirmLink = 100;

/// A link that keeps `node` where it is beside the nearest point between the nodes `a` and `b`.
struct Tie {
  Tie(const Surface& surface, Index node, Index a, Index b);

  Link link;
  /// The way from the node to that point, which is the link's second column.
  Vec3 gap;
};

/// A target triangle's link to a source face.
struct Match {
  /// Index into `SourceTables::faces`.
  Index face = 0;
  /// The source vertices whose displacements stand for the face's.
  Triangle vertices{};
  /// A triangle's shares sum to 1.
  double share = 1;
};

/// The target's surface with its weights and its links to the source: what the tables are compiled from.
/// Its positions are in the solve's coordinates.
struct Model {
  /// `seams` tell the cuts that are joined for the solve from the slits that may open. Throws `InputError`
  /// for options that do not suit the target.
  Model(const kernels::SourceTables& source_tables, const Mesh& target, const Correspondence& map,
        const RigidityOptions& options, SourceRole role, const SeamHints& seams);

  /// A triangle's source faces. An unmatched one borrows those of the nearest matched triangle, which gives
  /// it a first rotation.
  [[nodiscard]] std::span<const Match> matches_of(Index triangle) const;
  /// A vertex of the source where a triangle's first match is.
  [[nodiscard]] Index source_vertex(Index triangle) const { return matches_of(triangle)[0].vertices[0]; }
  [[nodiscard]] bool driven(Index triangle) const { return animation[triangle] > 0; }
  [[nodiscard]] bool solved(Index triangle) const {
    return piece_solved[surface.piece_of_triangle(triangle)] != 0;
  }

  /// A point of the target, or of the source, in the solve's coordinates.
  [[nodiscard]] Vec3 from_target(const Vec3& p) const {
    return transpose(alignment.rotation) * (p - centre) / diagonal;
  }
  [[nodiscard]] Vec3 from_source(const Vec3& p) const { return from_target(alignment(p)); }
  [[nodiscard]] Vec3 to_target(const Vec3& p) const { return centre + diagonal * (alignment.rotation * p); }
  /// The solve's units for each unit of the source's field.
  [[nodiscard]] double gain() const { return alignment.scale * source.diagonal / diagonal; }
  /// The coefficients with which a match's δe₁, δe₂ and δn make up δS·v.
  [[nodiscard]] Vec3 coefficients(const Match& match, const Vec3& v) const;

  /// Ties the middle corner of each of the target's triangles that was left out for lying on a line, to its
  /// longest edge.
  void tie_slivers(std::span<const Triangle> triangles);
  /// Numbers the pieces afresh, with those that links join as one. Returns how many fewer there are.
  Index merge_linked_pieces();

  const kernels::SourceTables& source;
  Similarity alignment;
  bool same_vertices;
  Surface surface;
  Vec3 centre;
  double diagonal;

  /// For each triangle.
  std::vector<char> matched;
  std::vector<double> animation;
  std::vector<double> rigidity;
  /// For each piece: whether it has a handle, and whether it has that or a driven triangle. The others are
  /// carried by the surface nearest to them.
  std::vector<char> piece_held;
  std::vector<char> piece_solved;

  /// Constraints beyond the paper's energy. All are linear, so the matrix is still factored once.
  std::vector<Link> links;

 private:
  void link_source(const Correspondence& map);
  void lend_matches();
  void paint(const Correspondence& map, const RigidityOptions& options, SourceRole role);

  std::vector<Index> match_offsets_;
  std::vector<Match> matches_;
  /// For each triangle, the one whose matches it uses, or `kNoIndex`.
  std::vector<Index> lender_;
};

/// The source's usable triangles, in the order of `triangles`.
kernels::SourceTables make_source_tables(const Mesh& source, std::span<const Triangle> triangles);

}  // namespace pliant::rigidity
