#pragma once

#include <optional>
#include <vector>

#include "anatomy/face.hpp"
#include "anatomy/head/head.hpp"
#include "face_tables.hpp"
#include "rigidity/model.hpp"

// Two faces, and which place on the source each place on the target takes its motion from. Lengths are
// distances between the eyes, as in a head's coordinates.

namespace pliant::character {

using anatomy::Head;
using anatomy::Rim;
using anatomy::Role;
using kernels::FaceTables;
using Terms = std::vector<FaceTables::Term>;

/// The face that drives the target.
struct SourceFace : anatomy::Face {
  /// Nothing unless one piece drives the target, and that piece is a face. With `insist`, any source will do.
  static std::optional<SourceFace> find(const Mesh& source, const Correspondence& map, bool insist);

  /// Wound outwards, in the user's units.
  Surface surface;
};

/// How much of the jaw's motion a point has. `side` is as from `sides_of_mouth`.
float jaw_share(const Head& head, const Vec3& point, double side);

/// A smooth map of space that takes some points near to others.
class Warp {
 public:
  void add(const Vec3& from, const Vec3& to) { pairs_.push_back({from, to}); }
  /// Adds the mirror image of each pair.
  void symmetrize();
  [[nodiscard]] Warp inverted() const;
  [[nodiscard]] Vec3 operator()(const Vec3& point) const;

 private:
  std::vector<std::array<Vec3, 2>> pairs_;
};

class FacePair {
 public:
  FacePair(const Mesh& source_mesh, SourceFace face, const Mesh& target_mesh, const FaceFeatures& given,
           const rigidity::Model& model);

  [[nodiscard]] const Head& source() const { return heads_[0]; }
  [[nodiscard]] const Head& target() const { return heads_[1]; }
  /// Whether the source has a rim there that can close, and the target one too.
  [[nodiscard]] bool has_lids(std::size_t eye) const;
  /// From 0 to 1: how far the target's lids have to find their own way, since the source's would not fit.
  [[nodiscard]] double unlikeness(std::size_t eye) const { return unlikeness_[eye]; }
  [[nodiscard]] bool is_mask() const { return is_mask_; }
  /// Whether that rim was found on the target itself.
  [[nodiscard]] bool is_seen(std::size_t rim) const { return is_seen_[rim]; }

  struct Twin {
    Terms terms;
    /// How far off the source's skin it would have lain.
    double distance = 0;
  };
  /// `side` is as from `sides_of_mouth`. A `normal` tells an outside from an inside, where the source has
  /// both.
  [[nodiscard]] Twin twin_of(const Vec3& point, double side, const Vec3& normal = {}) const;
  /// The point of the source's skin that is nearest to one in its own coordinates.
  [[nodiscard]] Terms terms_at(const Vec3& point) const { return terms_of(source().on_skin(point)); }
  /// The target's node that plays a point of the source.
  [[nodiscard]] Index counterpart_of(const Vec3& point) const { return target().node_near(forth_(point)); }

  /// Says what was found.
  [[nodiscard]] Note describe() const;

  /// The source's border, if it is a head with a neck.
  std::vector<Vec3> neck;
  double source_size = 0;
  /// The map's, with the two planes of symmetry laid on each other.
  Similarity alignment;
  /// For each of the target's nodes.
  std::vector<double> sides;

 private:
  [[nodiscard]] Terms terms_of(const TriangleIndex::Hit& hit) const;
  void draw_warp(const rigidity::Model& model);
  void lend_rims();

  std::vector<Head> heads_;
  bool is_mask_;
  /// From the target's coordinates to the source's, and the other way.
  Warp back_;
  Warp forth_;
  /// For each rim, how far the warp leaves the target's edges from the source's.
  std::array<std::array<Rim::Line, 2>, 3> misses_{};
  std::vector<double> source_sides_;
  /// For each node of a symmetric source, its mirror image.
  std::vector<Index> images_;
  std::array<bool, 3> is_seen_{};
  std::array<double, 2> unlikeness_{};
};

}  // namespace pliant::character
