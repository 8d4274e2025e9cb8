#include "character/face/rig.hpp"

#include <algorithm>
#include <cmath>

#include "core/point_index.hpp"
#include "mesh/name.hpp"
#include "character/face/features.hpp"

namespace pliant::character {
namespace {

using Role = Face::Role;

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
  const Bounds room = bounds[piece].grown(0.15 * bounds[piece].diagonal());
  return insist || (room.contains(all.low) && room.contains(all.high)) ? std::optional(piece) : std::nullopt;
}

/// The target's piece that the source's skin drives the most of. It is wound to face the same way.
Index driven_piece(const Model& model, const SourceHead& head, Surface& surface) {
  std::vector<Vec3> normals(head.surface.positions.size());
  for (const Index s : members_of(head.skin.region)) {
    for (const Index node : head.surface.triangles[s]) normals[node] += head.surface.corners(s).area_vector();
  }
  std::vector<double> areas(surface.piece_count);
  std::vector<double> agreement(surface.piece_count);
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    const Index node = model.driven(t) ? head.surface.node_of[model.source_vertex(t)] : kNoIndex;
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
std::vector<double> border_distances(const Model& model, const SourceHead& head) {
  std::vector<Vec3> points;
  for (const auto& [t, side] : head.skin.border) {
    const Vec3 a = head.surface.positions[head.surface.triangles[t][side]];
    const Vec3 b = head.surface.positions[head.surface.triangles[t][(side + 1) % 3]];
    points.insert(points.end(), {a, 0.5 * (a + b)});
  }
  const PointIndex border(std::move(points));
  std::vector<double> distances(model.surface.triangles.size(), Bounds::kFar);
  for (Index t = 0; t < distances.size() && !border.points().empty(); ++t) {
    if (!model.driven(t)) continue;
    for (const Index vertex : model.matches_of(t)[0].vertices) {
      const Vec3& p = model.source.rest[vertex];
      distances[t] =
          std::min(distances[t], norm(border.points()[border.nearest(p)] - p) / head.skin.bounds.diagonal());
    }
  }
  return distances;
}

/// What an undriven patch of the skin's piece is. A horn or a snout that the source lacks stays rigid.
Role role_of(const Face& face, std::span<const Index> patch, std::span<const double> from_border, bool held) {
  constexpr double kAtBorder = 0.03;
  constexpr double kSpeck = 0.002;
  const auto at_border = [&](Index t) {
    return std::ranges::any_of(face.surface.neighbours[t],
                               [&](Index n) { return n != kNoIndex && from_border[n] < kAtBorder; });
  };
  // A speck gives way so that the problem stays linear. With handles it is not linear anyway.
  if (!held && area_of(face.surface, patch) < kSpeck * face.size * face.size) return Role::kInside;
  if (std::ranges::any_of(patch, at_border)) return Role::kBeyond;
  const Bounds bounds = bounds_of(face.surface, patch);
  const bool in_opening = std::ranges::any_of(face.contacts, [&](const Contact& contact) {
    return bounds.grown(0.2 * contact.target.width).contains(contact.target.centre) &&
           bounds.diagonal() < 2 * contact.target.width;
  });
  return in_opening || mean_of(face.surface, patch, face.exposure.own) < 1.5 * kHidden ? Role::kInside
                                                                                       : Role::kOther;
}

}  // namespace

std::optional<SourceHead> SourceHead::find(const Mesh& source, const Correspondence& map, bool insist) {
  Surface surface =
      make_surface(name_of(source, "source"), source.positions, map.source_triangles, Weld::kAuto);
  const std::optional<Index> piece = main_piece(surface, map, insist);
  if (!piece) return {};
  orient_outward(surface);
  if (const Skin skin(surface, *piece); skin.is_sheet()) {
    wind_as_given(surface, skin, map.source_triangles);
  } else if (!skin.is_cut_off() && !insist) {
    return {};
  }
  Skin skin(surface, *piece);
  std::vector<Opening> openings =
      find_openings(surface, skin, measure_exposure(surface, skin.bounds), skin.bounds.diagonal());
  if (openings.empty() && !skin.is_sheet() && !insist) return {};
  return SourceHead{std::move(surface), std::move(skin), std::move(openings)};
}

Face::Face(const Model& model, SourceHead source_head)
    : head(std::move(source_head)), surface(model.surface) {
  orient_outward(surface);
  piece = driven_piece(model, head, surface);
  const Region driven = region_where(
      surface, [&](Index t) { return surface.piece_of_triangle(t) == piece && model.driven(t); });
  size = head.skin.bounds.diagonal() * model.alignment.scale / model.diagonal;
  exposure = measure_exposure(surface, bounds_of(surface, members_of(driven)).grown(0.2 * size));
  Region open = region_where(surface, [&](Index t) { return driven[t] != 0 && exposure.own[t] >= kHidden; });
  if (std::ranges::count(open, 1) == 0) open = driven;
  skin = members_of(open);
  skin_index.emplace(surface.positions, triangles_of(surface, skin));
  find_anatomy(model, open, *this);

  const std::vector<double> from_border = border_distances(model, head);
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

double Face::opening_width(const Vec3& point) const {
  if (mouth && (eyes.empty() || in_mouth(point))) return mouth->width;
  return eyes.empty() ? 0.15 * size : eyes[0].width;
}

bool Face::in_mouth(const Vec3& point) const {
  constexpr double kDepth = 3;
  return mouth && mouth->distance(point) < kDepth &&
         std::ranges::all_of(
             eyes,
             [&](const Opening& eye) {
               return 2 * dot(point - mouth->centre, mouth->up) <
                      dot(eye.centre - mouth->centre, mouth->up) * 1.2;
             });
}

}  // namespace pliant::character
