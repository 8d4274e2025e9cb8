#pragma once

#include <optional>
#include <span>
#include <vector>

#include "anatomy/openings.hpp"

// Whether a mesh is a face. The marker search, the pairing, the welding of seams and the solve all ask here.

namespace pliant::anatomy {

/// What one piece of a surface shows of a face.
struct Face {
  enum class Kind {
    kNone,  ///< No face: a body, a limb, a prop, or a head that is closed at the neck.
    kMask,  ///< A sheet, with or without holes.
    kHead,  ///< Cut off at the neck, with at least one eye or a mouth that can close.
  };
  struct Sphere {
    Vec3 centre;
    double radius = 0;
  };

  /// The surface has to be wound outwards.
  Face(const Surface& surface, SkinPiece its_skin, const Exposure& exposure);

  SkinPiece skin;
  /// Widest first.
  std::vector<Opening> openings;
  Kind kind = Kind::kNone;
  /// Where the features are: around two eyes and a mouth that have a face's proportions, or else around all
  /// of a mask. A closed head may have this too.
  std::optional<Sphere> features;
};

/// Two eyes and a mouth.
inline constexpr std::size_t kFaceOpenings = 3;

/// The sphere around the three widest openings, if they are laid out as two eyes and a mouth are.
std::optional<Face::Sphere> around_features(std::span<const Opening> openings);

/// The piece as a face, or nothing if it is none. With `insist`, any piece will do.
///
/// The surface has to be wound outwards. A mask has no inside to tell its front by, so it is wound again as
/// it is in `given`, the triangles that the surface was made from.
std::optional<Face> find_face(Surface& surface, Index piece, std::span<const Triangle> given,
                              bool insist = false);

/// The openings of a mesh's largest piece, if that is a face with two eyes and a mouth, and has at least
/// `least_share` of the mesh's area.
std::vector<Opening> eyes_and_mouth(std::span<const Vec3> positions, std::span<const Triangle> triangles,
                                    double least_share = 0);

/// Whether it is a sheet, and no part of a solid.
bool is_mask(const SkinPiece& skin);

}  // namespace pliant::anatomy
