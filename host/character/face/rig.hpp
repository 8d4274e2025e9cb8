#pragma once

#include <array>
#include <optional>
#include <vector>

#include "anatomy/face.hpp"
#include "character/face/rims.hpp"
#include "core/ramp.hpp"
#include "mesh/triangle_index.hpp"
#include "rigidity/plan.hpp"

// A transfer between faces, as far as it can be told from the meshes and their pairs. docs/faces.md has the
// rules.

namespace pliant::character {

using anatomy::kHidden;
using anatomy::Opening;
using rigidity::Model;

/// A patch or a piece whose mean exposure is below this lies inside the head. It is above `kHidden`, as the
/// rim of a cavity sees more than its depth.
inline constexpr double kMostlyHidden = 1.5 * kHidden;

/// The face that drives the target.
struct SourceFace : anatomy::Face {
  /// Nothing unless one piece drives the target, and that piece is a face. With `insist`, any source will do.
  static std::optional<SourceFace> find(const Mesh& source, const Correspondence& map, bool insist);

  [[nodiscard]] bool is_mask() const { return kind == Kind::kMask; }

  /// Wound outwards, in the user's units.
  Surface surface;
};

struct Mouth {
  Vec3 centre;
  /// The normal of the plane between the teeth.
  Vec3 up;
  Vec3 front;
  double width = 0;

  /// How far above that plane a point lies, and how far from the centre, in widths.
  [[nodiscard]] double height(const Vec3& p) const { return dot(p - centre, up) / width; }
  [[nodiscard]] double distance(const Vec3& p) const { return norm(p - centre) / width; }
};

/// The target's parts, and the skin that tells how its skull and jaw move. Lengths are in the solve's
/// coordinates.
struct FaceRig {
  enum class Role : char {
    kSkin,    ///< Driven, and open to view.
    kBeyond,  ///< Past the source's border.
    kInside,  ///< A cavity, or a cap across an opening, that the source does not drive.
    kOther,   ///< Left as in any transfer.
  };

  FaceRig(const Model& model, SourceFace its_source);

  /// The width of the opening nearest to a point, or a usual one.
  [[nodiscard]] double opening_width(const Vec3& point) const;
  /// Whether a point is near the mouth, and nearer to it than to an eye.
  [[nodiscard]] bool in_mouth(const Vec3& point) const;

  SourceFace source;
  /// The model's surface, wound outwards.
  Surface surface;
  /// The piece that the source's skin drives, and the diagonal of that skin.
  Index piece = 0;
  double size = 0;
  anatomy::Exposure exposure;
  std::vector<Role> roles;
  /// The triangles that are `kSkin`, and an index of them.
  std::vector<Index> skin;
  std::optional<TriangleIndex> skin_index;

  std::vector<RimPair> rims;
  std::optional<Mouth> mouth;
  std::vector<Opening> eyes;
  /// The skin that each of the tables' bones is fitted to.
  std::array<std::vector<Index>, kernels::FaceTables::kBones> bones;
};

/// Makes the skin beyond the source and the cavities give way, and adds the links that close lids and lips.
void add_constraints(const FaceRig& face, const RigidityOptions& options, Model& model);

/// The stage that gives each vertex its share of the solved motion, and the rest from a bone. `target` has
/// the vertices in the user's units.
rigidity::Stage settling_stage(const FaceRig& face, const Model& model, std::span<const Vec3> target,
                               const RigidityOptions& options);

}  // namespace pliant::character
