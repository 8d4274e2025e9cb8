#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "anatomy/head/rim.hpp"
#include "anatomy/openings.hpp"
#include "mesh/triangle_index.hpp"

// The features of a face. In a *head's coordinates* its eyes are at x = ±0.5, with y up and the front along
// z, so all lengths here are distances between the eyes. docs/faces.md describes the method.

namespace pliant::anatomy {

/// What a piece of a head is.
enum class Role : std::uint8_t {
  kSkin,
  /// It lies on the skin, as a brow or a beard does.
  kTrim,
  /// It hangs from a lid, or is a film over the eye.
  kLash,
  kEye,
  kUpperTeeth,
  kLowerTeeth,
  kTongue,
  /// The inside of the mouth, or gums for both rows in one.
  kLining,
  /// Hair, glasses and whatever else only goes along.
  kWorn,
};

/// Where `FaceFeatures` has the pieces in each role, and the lines of each of a head's rims.
inline constexpr std::array<std::pair<FaceFeatures::Pieces FaceFeatures::*, Role>, 7> kPieceRoles{
    {{&FaceFeatures::eyes, Role::kEye},
     {&FaceFeatures::upper_teeth, Role::kUpperTeeth},
     {&FaceFeatures::lower_teeth, Role::kLowerTeeth},
     {&FaceFeatures::tongue, Role::kTongue},
     {&FaceFeatures::lashes, Role::kLash},
     {&FaceFeatures::brows, Role::kTrim},
     {&FaceFeatures::worn, Role::kWorn}}};
inline constexpr std::array kRimLines{&FaceFeatures::left_eye, &FaceFeatures::right_eye,
                                      &FaceFeatures::mouth};

/// Roughly where a face is, in its mesh's coordinates.
struct HeadGuess {
  /// Its rows are the head's axes.
  Mat3 axes;
  /// The first is towards x.
  std::array<Vec3, 2> eyes;
  std::optional<Vec3> mouth{};
};

inline constexpr std::string_view kLashWords = "lash|eyeline|eyeshadow|occlusion|lacrimal|tearline|eyeblend";

/// What a file or its user says of a surface's pieces and rims.
struct HeadLabels {
  HeadLabels(const Mesh& mesh, const Surface& surface, const FaceFeatures& given = {});

  /// The surface that they were made for, with these pieces.
  [[nodiscard]] Surface applied_to(Surface surface) const;
  /// Whether one of a piece's names has one of these words, which have bars between them.
  [[nodiscard]] bool calls(Index piece, std::string_view words) const;

  /// For each node. A part that is known for lashes or the like is a piece of its own, even if it is welded
  /// to the skin.
  std::vector<Index> piece_of;
  /// For each piece, the first of those that overlap it and share its vertices there, as patches of one skin
  /// do.
  std::vector<Index> sheet_of;
  /// For each piece. The names are in lower case.
  std::vector<std::string> names;
  std::vector<std::optional<Role>> roles;
  /// For each of a head's rims, the nodes of its upper edge and of its lower.
  std::array<std::array<std::vector<Index>, 2>, 3> lines;
};

struct Head {
  static constexpr std::size_t kMouth = 2;

  /// One whose features are not known. All its pieces but the skin are worn, and the skin is not indexed.
  Head(Surface its_surface, const Similarity& its_placing, Index its_skin);
  /// Finds the eyes, the mouth and the symmetry. The pieces other than eyes are not sorted yet.
  Head(const Surface& its_surface, const HeadLabels& labels, const HeadGuess& guess);

  [[nodiscard]] bool has_eyes() const { return rims[0] && rims[1]; }
  [[nodiscard]] bool has_all_rims() const { return has_eyes() && rims[kMouth]; }
  [[nodiscard]] Role role_of(Index node) const { return roles[surface.piece_of[node]]; }
  [[nodiscard]] bool is_skin(Index triangle) const {
    return roles[surface.piece_of_triangle(triangle)] == Role::kSkin;
  }
  /// The triangles of the pieces in these roles.
  [[nodiscard]] std::vector<Index> triangles_in(std::initializer_list<Role> wanted) const;
  /// Whether its eyes are whole balls, and not discs or caps.
  [[nodiscard]] bool has_eyeballs() const;
  /// `on_skin` and `node_near` need this.
  void index_skin();
  /// The skin's triangle that is nearest to a point.
  [[nodiscard]] TriangleIndex::Hit on_skin(const Vec3& point, double reach = TriangleIndex::kAnyDistance,
                                           const Vec3& facing = {},
                                           const TriangleIndex::Filter& accepts = {}) const;
  [[nodiscard]] Index node_near(const Vec3& point) const;

  /// From the mesh's coordinates to the head's, which the surface is in.
  Similarity placing;
  Surface surface;
  Index skin = 0;
  /// How far most of the skin's vertices are from another's mirror image, at most.
  double asymmetry = 1;
  /// The eye towards x, the other, and the mouth.
  std::array<std::optional<Rim>, 3> rims;
  std::vector<Role> roles;

 private:
  void place(std::span<const Vec3> given, const HeadLabels& labels, const HeadGuess& guess);
  void find_eyes(const HeadLabels& labels, const FrontView& view);
  void find_mouth(const HeadLabels& labels, const FrontView& view, const HeadGuess& guess);

  std::vector<Index> skin_triangles_;
  std::optional<TriangleIndex> skin_index_;
};

/// Under this, the two sides are one another's images.
inline constexpr double kSymmetricHead = 0.003;
/// All of a face lies in this.
inline constexpr Bounds kFaceBox{{-1.4, -2.3, -1.2}, {1.4, 0.8, 3}};

/// Whether a piece is an eyeball, an iris or the like, for the eye near a place. `view` shows the skin.
bool is_eye(const Head& head, const HeadLabels& labels, Index piece, std::span<const Index> triangles,
            const FrontView& view, const Vec3& place);
/// Gives the other pieces their roles, once the rims are settled.
void sort_pieces(const HeadLabels& labels, Head& head);

/// From openings that are laid out as two eyes and a mouth. The skin has to be wound outwards.
std::optional<HeadGuess> guess_by_openings(const Surface& surface, Index skin,
                                           std::span<const Opening> openings);
/// A head with a pair of pieces that are its eyes, in a file whose axes it is square to.
std::optional<Head> find_head_by_eyes(const Surface& surface, const HeadLabels& labels);

}  // namespace pliant::anatomy
