#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/ramp.hpp"
#include "mesh/triangle_index.hpp"
#include "anatomy/openings.hpp"
#include "rigidity/model.hpp"

// A transfer between faces, as far as it can be told from the meshes and their pairs. docs/faces.md has the
// rules.

namespace pliant::character {

/// The source's skin, if it is a mask or a head.
struct SourceHead {
  /// With `insist`, any source will do.
  static std::optional<SourceHead> find(const Mesh& source, const Correspondence& map, bool insist);

  /// Wound outwards, in the user's units.
  Surface surface;
  Skin skin;
  std::vector<Opening> openings{};
};

/// An opening that both meshes have, running and opening the same way.
struct Contact {
  Opening source;
  Opening target;
  /// Whether the target has a cap across it, so that only the end of its driven skin shows where it is.
  bool capped = false;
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

/// Lengths are in the solve's coordinates.
struct Face {
  enum class Role : char {
    kSkin,    ///< Driven, and open to view.
    kBeyond,  ///< Past the source's border.
    kInside,  ///< A cavity, or a cap across an opening, that the source does not drive.
    kOther,   ///< Left as in any transfer.
  };

  Face(const Model& model, SourceHead source_head);

  /// The width of the opening nearest to a point, or a usual one.
  [[nodiscard]] double opening_width(const Vec3& point) const;
  /// Whether a point is near the mouth, and nearer to it than to an eye.
  [[nodiscard]] bool in_mouth(const Vec3& point) const;

  SourceHead head;
  /// The model's surface, wound outwards.
  Surface surface;
  /// The piece that the source's skin drives, and the diagonal of that skin.
  Index piece = 0;
  double size = 0;
  Exposure exposure;
  std::vector<Role> roles;
  /// The triangles that are `kSkin`, and an index of them.
  std::vector<Index> skin;
  std::optional<TriangleIndex> skin_index;

  std::vector<Contact> contacts;
  std::optional<Mouth> mouth;
  std::vector<Opening> eyes;
  /// The skin that each of the tables' bones is fitted to.
  std::array<std::vector<Index>, kernels::FaceTables::kBones> bones;
};

/// Makes the skin beyond the source and the cavities give way, and adds the links that close lids and lips.
void shape_model(const Face& face, const RigidityOptions& options, Model& model);

/// `bounded` says whether skin may be held to where the source moves.
kernels::FaceTables compile_settling(const Face& face, const Model& model, std::span<const Vec3> target,
                                     bool bounded);

}  // namespace pliant::character
