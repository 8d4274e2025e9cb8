#include "character/face/rig.hpp"

#include <algorithm>
#include <cmath>

#include "character/face/features.hpp"
#include "core/point_index.hpp"
#include "mesh/name.hpp"

namespace pliant::character {
namespace {

using Role = FaceRig::Role;

// As shares of the diagonal of the source's skin.
/// Teeth, lashes and hair that drive may stick this far out of the skin's box. Anything further out is a
/// body.
constexpr double kRoomAroundSkin = 0.15;
/// Exposure is measured this far beyond the driven skin, which takes in the cavities behind it.
constexpr double kExposureMargin = 0.2;
/// The width of an eye, for a face on which none was found.
constexpr double kUsualOpening = 0.15;
/// Skin that is driven from this near the source's border is at that border.
constexpr double kAtBorder = 0.03;

/// An undriven patch with less area than this, over the square of that diagonal, is a gap in the pairing.
constexpr double kSpeck = 0.002;
/// A patch lies in an opening if it comes this near the middle and is no larger than this, both in the
/// opening's widths.
constexpr double kNearOpening = 0.2;
constexpr double kLargestCap = 2;
/// The inside of the mouth reaches this many of its widths from the lips, and this share of the way up to the
/// eyes.
constexpr double kMouthDepth = 3;
constexpr double kPalateHeight = 0.6;

/// The source's piece that drives the most, if all the others that drive lie within its box, as teeth do.
std::optional<Index> main_piece(const Surface& source, const Correspondence& map, bool insist) {
  std::vector<char> drives(map.source_triangles.size());
  for (const Correspondence::Pair& pair : map.pairs) drives[pair.source] = 1;
  std::vector<double> areas(source.piece_count);
  std::vector<Bounds> bounds(source.piece_count);
  Bounds all;
  for (Index t = 0; t < source.triangles.size(); ++t) {
    bounds[source.piece_of_triangle(t)].add(source.corners(t).centre());
    if (drives[source.origin[t]] == 0) continue;
    areas[source.piece_of_triangle(t)] += source.corners(t).area();
    all.add(source.corners(t).centre());
  }
  const auto piece = static_cast<Index>(std::ranges::max_element(areas) - areas.begin());
  const Bounds room = bounds[piece].grown(kRoomAroundSkin * bounds[piece].diagonal());
  return insist || (room.contains(all.low) && room.contains(all.high)) ? std::optional(piece) : std::nullopt;
}

/// The target's piece that the source's skin drives the most of. It is wound to face the same way.
Index driven_piece(const Model& model, const SourceFace& source, Surface& surface) {
  std::vector<Vec3> normals(source.surface.positions.size());
  for (const Index s : members_of(source.skin.region)) {
    for (const Index node : source.surface.triangles[s]) {
      normals[node] += source.surface.corners(s).area_vector();
    }
  }
  std::vector<double> areas(surface.piece_count);
  std::vector<double> agreement(surface.piece_count);
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    const Index node = model.driven(t) ? source.surface.node_of[model.source_vertex(t)] : kNoIndex;
    if (node == kNoIndex || normals[node] == Vec3{}) continue;
    areas[surface.piece_of_triangle(t)] += surface.corners(t).area();
    agreement[surface.piece_of_triangle(t)] +=
        dot(surface.corners(t).area_vector(), normalized(normals[node]));
  }
  const auto piece = static_cast<Index>(std::ranges::max_element(areas) - areas.begin());
  for (Index t = 0; agreement[piece] < 0 && t < surface.triangles.size(); ++t) {
    if (surface.piece_of_triangle(t) == piece) flip(surface, t);
  }
  return piece;
}

/// For each driven triangle, how far its part of the source is from the source's border, over its diagonal.
std::vector<double> border_distances(const Model& model, const SourceFace& source) {
  std::vector<Vec3> points;
  for (const auto& [t, side] : source.skin.border) {
    const Vec3 a = source.surface.positions[source.surface.triangles[t][side]];
    const Vec3 b = source.surface.positions[source.surface.triangles[t][(side + 1) % 3]];
    points.insert(points.end(), {a, 0.5 * (a + b)});
  }
  const PointIndex border(std::move(points));
  std::vector<double> distances(model.surface.triangles.size(), Bounds::kFar);
  for (Index t = 0; t < distances.size() && !border.points().empty(); ++t) {
    if (!model.driven(t)) continue;
    for (const Index vertex : model.matches_of(t)[0].vertices) {
      const Vec3& p = model.source.rest[vertex];
      distances[t] = std::min(distances[t],
                              norm(border.points()[border.nearest(p)] - p) / source.skin.bounds.diagonal());
    }
  }
  return distances;
}

/// What an undriven patch of the skin's piece is. A horn or a snout that the source lacks stays rigid.
Role role_of(const FaceRig& face, std::span<const Index> patch, std::span<const double> from_border,
             bool held) {
  const auto at_border = [&](Index t) {
    return std::ranges::any_of(face.surface.neighbours[t],
                               [&](Index n) { return n != kNoIndex && from_border[n] < kAtBorder; });
  };
  // A rigid speck would make the whole problem nonlinear, so it gives way. With handles the problem is
  // nonlinear anyway.
  if (!held && area_of(face.surface, patch) < kSpeck * face.size * face.size) return Role::kInside;
  if (std::ranges::any_of(patch, at_border)) return Role::kBeyond;
  const Bounds bounds = bounds_of(face.surface, patch);
  const bool in_opening = std::ranges::any_of(face.rims, [&](const RimPair& pair) {
    return bounds.grown(kNearOpening * pair.target.width).contains(pair.target.centre) &&
           bounds.diagonal() < kLargestCap * pair.target.width;
  });
  return in_opening || mean_of(face.surface, patch, face.exposure.own) < kMostlyHidden ? Role::kInside
                                                                                       : Role::kOther;
}

}  // namespace

std::optional<SourceFace> SourceFace::find(const Mesh& source, const Correspondence& map, bool insist) {
  Surface surface =
      make_surface(name_of(source, "source"), source.positions, map.source_triangles, Weld::kAuto);
  const std::optional<Index> piece = main_piece(surface, map, insist);
  if (!piece) return {};
  orient_outward(surface);
  std::optional<anatomy::Face> face = anatomy::find_face(surface, *piece, map.source_triangles, insist);
  if (!face) return {};
  return SourceFace{std::move(*face), std::move(surface)};
}

FaceRig::FaceRig(const Model& model, SourceFace its_source)
    : source(std::move(its_source)), surface(model.surface) {
  orient_outward(surface);
  piece = driven_piece(model, source, surface);
  const Region driven = region_where(
      surface, [&](Index t) { return surface.piece_of_triangle(t) == piece && model.driven(t); });
  size = source.skin.bounds.diagonal() * model.alignment.scale / model.diagonal;
  exposure = anatomy::measure_exposure(surface,
                                       bounds_of(surface, members_of(driven)).grown(kExposureMargin * size));
  Region open = region_where(surface, [&](Index t) { return driven[t] != 0 && exposure.own[t] >= kHidden; });
  if (std::ranges::count(open, 1) == 0) open = driven;
  skin = members_of(open);
  skin_index.emplace(surface.positions, triangles_of(surface, skin));
  find_features(model, open, *this);

  const std::vector<double> from_border = border_distances(model, source);
  roles.assign(surface.triangles.size(), Role::kOther);
  for (const Index t : skin) roles[t] = Role::kSkin;
  for (const std::vector<Index>& patch : patches_of(surface, region_where(surface, [&](Index t) {
                                                      return surface.piece_of_triangle(t) == piece &&
                                                             driven[t] == 0;
                                                    }))) {
    const Role role = role_of(*this, patch, from_border, model.piece_held[piece] != 0);
    for (const Index t : patch) roles[t] = role;
  }
  choose_bones(from_border, *this);
}

double FaceRig::opening_width(const Vec3& point) const {
  if (mouth && (eyes.empty() || in_mouth(point))) return mouth->width;
  return eyes.empty() ? kUsualOpening * size : eyes[0].width;
}

bool FaceRig::in_mouth(const Vec3& point) const {
  return mouth && mouth->distance(point) < kMouthDepth &&
         std::ranges::all_of(
             eyes,
             [&](const Opening& eye) {
               return dot(point - mouth->centre, mouth->up) <
                      kPalateHeight * dot(eye.centre - mouth->centre, mouth->up);
             });
}

}  // namespace pliant::character
