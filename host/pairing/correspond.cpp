// Deformation Transfer for Triangle Meshes (Sumner and Popović 2004), section 5: fit the source to the
// target, then pair the triangles that have come to lie on each other.

#include "pairing/correspond.hpp"

#include <algorithm>

#include "anatomy/exposure.hpp"
#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "mesh/body_alone.hpp"
#include "mesh/name.hpp"
#include "mesh/numbering.hpp"
#include "mesh/parts.hpp"
#include "mesh/require_faces.hpp"
#include "mesh/same_vertices.hpp"
#include "mesh/triangle_index.hpp"
#include "mesh/triangulate.hpp"
#include "pairing/alignment.hpp"
#include "pairing/counterparts.hpp"
#include "pairing/layers.hpp"
#include "pairing/map.hpp"
#include "pairing/registration.hpp"
#include "pairing/search/find_markers.hpp"
#include "pairing/search/landmarks.hpp"

namespace pliant {
namespace {

/// Pairs each triangle with itself, if the meshes are one surface. One takes the other's triangles, so its
/// own may be wound or split otherwise, and so may its vertices be.
std::optional<Correspondence> pair_same_faces(const Mesh& source, const Mesh& target, Alignment mode) {
  Correspondence map{.source_vertex_count = source.vertex_count(),
                     .target_vertex_count = target.vertex_count(),
                     .same_vertices = same_surface(source, target)};
  const bool from_source = source.vertex_count() >= target.vertex_count();
  map.target_triangles = map.source_triangles = triangulate(from_source ? source : target);
  std::vector<Marker> markers;
  if (!map.same_vertices) {
    const auto twins = from_source ? same_vertices(source, target) : same_vertices(target, source);
    if (!twins) return {};
    for (Triangle& t : from_source ? map.target_triangles : map.source_triangles) {
      for (Index& vertex : t) vertex = (*twins)[vertex];
    }
    for (Index v = 0; v < twins->size(); ++v) {
      if (const Index twin = (*twins)[v]; twin != kNoIndex) {
        markers.push_back(from_source ? Marker{v, twin} : Marker{twin, v});
      }
    }
    map.notes.push_back(remark(fmt::format(
        "{}: it has the faces of {} on vertices that were split differently, so each is paired with itself",
        name_of(target, "target"), name_of(source, "source"))));
  }
  for (Index t = 0; t < map.source_triangles.size(); ++t) map.pairs.push_back({t, t});
  pairing::align(source, target, markers, mode, {}, map);
  return map;
}

using Hits = std::vector<TriangleIndex::Hit>;
using Pairs = std::vector<Correspondence::Pair>;

/// For each triangle of a region, its counterpart over the other surface, if it has one.
template <class Alike>
Hits counterparts_of(const Surface& from, const Region& region, const pairing::Counterparts& to, double reach,
                     const Alike& alike) {
  Hits hits(region.size());
  share_each(region.size(), [&](Index t) {
    if (region[t] == 0) return;
    const Corners corners = from.corners(t);
    const TriangleIndex::Hit hit =
        to.find(corners.centre(), corners.normal(), reach, [&](Index other) { return alike(t, other); });
    if (hit && !to.beyond_border(hit, corners.centre())) hits[t] = hit;
  });
  return hits;
}

/// Drops the hits of triangles that lie well behind a nearer layer, or that found one which has no
/// counterpart of its own, such as a cap across an eye.
template <class Doubted>
Hits mutual(Hits hits, const Hits& back, const Doubted& doubted) {
  constexpr double kLayerGap = 0.004;
  for (Index t = 0; t < hits.size(); ++t) {
    if (!hits[t] || !doubted(t)) continue;
    const TriangleIndex::Hit& other = back[hits[t].triangle];
    if (!other || hits[t].distance > 2 * other.distance + kLayerGap) hits[t] = {};
  }
  return hits;
}

/// Drops the hits of small patches that lie apart from the rest, such as a chest that is near a mask's chin.
void drop_islands(const Surface& surface, Hits& hits) {
  constexpr double kIsland = 0.02;
  const Region hit = region_where(surface, [&](Index t) { return static_cast<bool>(hits[t]); });
  const double area = area_of(surface, members_of(hit));
  for (const std::vector<Index>& patch : patches_of(surface, hit)) {
    if (area_of(surface, patch) >= kIsland * area) continue;
    for (const Index t : patch) hits[t] = {};
  }
}

/// `drivers` are the source's triangles that may pair with the target's skin.
void pair_skins(const pairing::Registration& fit, const Region& drivers, double max_distance, Pairs& pairs) {
  const Surface& source = fit.source;
  const Surface& target = fit.target;
  const std::vector<double>& on_source = fit.source_layers.exposure.own;
  const std::vector<double>& on_target = fit.target_layers.exposure.own;
  Hits forward = counterparts_of(source, drivers, {target, fit.target_skin}, max_distance,
                                 [&](Index s, Index t) { return fit.alike(on_source[s], on_target[t]); });
  Hits backward = counterparts_of(target, fit.target_skin, {source, drivers}, max_distance,
                                  [&](Index t, Index s) { return fit.alike(on_source[s], on_target[t]); });
  if (fit.face) {
    backward = mutual(std::move(backward), forward, [&](Index t) { return on_target[t] < anatomy::kHidden; });
    drop_islands(target, backward);
    forward = mutual(std::move(forward), backward, [](Index /*s*/) { return true; });
  }

  // A piece that the source hardly covers is better carried along whole than deformed like the skin.
  constexpr double kLeastCover = 0.1;
  std::vector<double> cover(target.piece_count);
  std::vector<double> area(target.piece_count);
  for (Index s = 0; s < forward.size(); ++s) {
    if (forward[s]) cover[target.piece_of_triangle(forward[s].triangle)] += source.corners(s).area();
  }
  for (Index t = 0; t < backward.size(); ++t) area[target.piece_of_triangle(t)] += target.corners(t).area();
  const double source_area = area_of(source, members_of(drivers));
  const auto add = [&](Index s, Index t) {
    if (s == kNoIndex || t == kNoIndex) return;
    const Index piece = target.piece_of_triangle(t);
    if (cover[piece] >= kLeastCover * std::min(area[piece], source_area)) {
      pairs.push_back({source.origin[s], target.origin[t]});
    }
  };
  for (Index s = 0; s < forward.size(); ++s) add(s, forward[s].triangle);
  for (Index t = 0; t < backward.size(); ++t) add(backward[t].triangle, t);
}

/// Pairs each triangle of an extra with the nearest of its like, once their boxes are laid on each other.
void pair_extra(const pairing::Registration& fit, std::vector<Index> from, std::span<const Index> to,
                Pairs& pairs) {
  const Bounds source_box = bounds_of(fit.source, from);
  const Bounds target_box = bounds_of(fit.target, to);
  std::erase_if(from, [&](Index s) { return fit.driving[s] == 0; });
  const TriangleIndex index(fit.source.positions, triangles_of(fit.source, from));
  for (const Index t : to) {
    const Corners corners = fit.target.corners(t);
    const Vec3 place = source_box.centre() + source_box.diagonal() / target_box.diagonal() *
                                                 (corners.centre() - target_box.centre());
    if (const TriangleIndex::Hit hit = index.nearest(place)) {
      pairs.push_back({fit.source.origin[from[hit.triangle]], fit.target.origin[t]});
    }
  }
}

/// With `insist`, the user chose the source's triangles, so an extra that has no like drives the skin.
Pairs pair_triangles(const pairing::Registration& fit, double max_distance, bool insist) {
  Pairs pairs;
  const std::vector<Index> likes =
      pairing::match_extras(fit.source, fit.source_layers, fit.target, fit.target_layers);
  const std::vector<std::vector<Index>> source_pieces = pieces_of(fit.source);
  const std::vector<std::vector<Index>> target_pieces = pieces_of(fit.target);
  Region drivers = insist ? fit.driving : fit.source_skin;
  for (Index p = 0; p < likes.size(); ++p) {
    if (likes[p] == kNoIndex) continue;
    pair_extra(fit, source_pieces[likes[p]], target_pieces[p], pairs);
    for (const Index s : source_pieces[likes[p]]) drivers[s] = 0;
  }
  pair_skins(fit, drivers, max_distance, pairs);
  std::sort(pairs.begin(), pairs.end());
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  return pairs;
}

pairing::Pairing pair_surfaces(const Mesh& source, const Mesh& target, FoundMarkers found,
                               std::span<const char> chosen, const CorrespondOptions& options) {
  using namespace pairing;
  if (found.markers.empty()) {
    fail("{} ({}, {}) and {} ({}, {}) have different faces, so markers are needed: pass --markers or --map",
         name_of(source, "source"), counted_vertices(source.vertex_count()),
         counted(source.face_count(), "face"), name_of(target, "target"),
         counted_vertices(target.vertex_count()), counted(target.face_count(), "face"));
  }

  Registration fit(source, target, found.markers, options.alignment, {true, chosen, found.found > 0});
  Correspondence map = std::move(fit.map);
  map.notes.insert(map.notes.begin(), found.notes.begin(), found.notes.end());
  map.pairs = pair_triangles(fit, options.max_distance, !chosen.empty());
  if (map.pairs.empty()) {
    fail("no triangle of {} comes near {}: check the markers, or raise --max-distance",
         name_of(source, "source"), name_of(target, "target"));
  }
  return {std::move(map), std::move(found)};
}

void keep_target_parts(const Mesh& target, const std::vector<std::string>& parts, Pairs& pairs) {
  if (parts.empty()) return;
  const std::vector<char> faces = faces_of_parts(target, parts, "target");
  std::vector<char> triangles;
  for (std::size_t f = 0; f < faces.size(); ++f) triangles.resize(first_triangle(target, f + 1), faces[f]);
  std::erase_if(pairs, [&](const Correspondence::Pair& pair) { return triangles[pair.target] == 0; });
  if (pairs.empty()) fail("{}: no face of those parts comes near the source", name_of(target, "target"));
}

std::vector<Index> marked(std::span<const Marker> markers, Index Marker::* side) {
  std::vector<Index> vertices;
  for (const Marker& marker : markers) vertices.push_back(marker.*side);
  return vertices;
}

/// Clears the flags of the faces that are on these vertices. No flags at all stand for every face.
void leave_out(std::span<const char> vertices, const Mesh& mesh, std::vector<char>& faces) {
  if (std::ranges::count(vertices, 1) == 0) return;
  faces.resize(mesh.face_count(), 1);
  for (std::size_t f = 0; f < faces.size(); ++f) {
    if (vertices[mesh.face(f)[0]] != 0) faces[f] = 0;
  }
}

/// A hard part is driven only by another, as an eye is. With no driver it is carried along whole.
void unpair_gear(std::span<const char> on_target, std::span<const char> on_source, Correspondence& map) {
  std::erase_if(map.pairs, [&](const Correspondence::Pair& pair) {
    return on_target[map.target_triangles[pair.target][0]] > on_source[map.source_triangles[pair.source][0]];
  });
}

}  // namespace

pairing::Pairing pairing::pair_meshes(const Mesh& source, const Mesh& target, std::span<const Marker> markers,
                                      const CorrespondOptions& options, const Bodies& bodies) {
  validate(source);
  validate(target);
  if (!(options.max_distance > 0)) fail("the largest distance between paired triangles must be above 0");
  for (const Mesh* mesh : {&source, &target}) {
    require_faces(name_of(*mesh, "mesh"), mesh->face_count());
  }
  for (std::size_t m = 0; m < markers.size(); ++m) {
    check_marker(fmt::format("marker {}", m), markers[m], source, target);
  }
  const std::vector<char> chosen = chosen_triangles(source, options);
  if (markers.empty() && options.find_markers != MarkerSearch::kOn) {
    if (std::optional<Correspondence> map = pair_same_faces(source, target, options.alignment)) {
      if (!chosen.empty() && map->source_triangles != triangulate(source)) {
        fail("parts of {} can be chosen only with --find-markers on", name_of(source, "source"));
      }
      std::erase_if(map->pairs,
                    [&](const auto& pair) { return !chosen.empty() && chosen[pair.source] == 0; });
      keep_target_parts(target, options.target_parts, map->pairs);
      return {std::move(*map)};
    }
  }
  const auto faces_of = [](const Mesh& mesh, const std::vector<std::string>& parts,
                           const std::vector<char>& body) {
    return parts.empty() ? body : faces_of_parts(mesh, parts, "mesh");
  };
  const std::vector<char> source_faces = faces_of(source, options.source_parts, bodies.source);
  std::vector<char> target_faces = faces_of(target, options.target_parts, bodies.target);
  const std::optional<Kin> kin = Kin::find(source, target, source_faces, target_faces);
  // The user says what is paired by naming parts, or by putting a marker on one.
  const std::vector<char> is_gear = kin && options.target_parts.empty()
                                        ? kin->target.find_gear(marked(markers, &Marker::target))
                                        : std::vector<char>();
  leave_out(is_gear, target, target_faces);
  const bool is_by_anatomy = kin && kin->are_people() && kin->show_fronts() && markers.empty() &&
                             options.find_markers != MarkerSearch::kOff;
  FoundMarkers found = is_by_anatomy ? kin->found() : FoundMarkers{{markers.begin(), markers.end()}};
  std::erase_if(found.markers, [&](const Marker& marker) {
    return is_by_anatomy && !is_gear.empty() && is_gear[marker.target] != 0;
  });
  found.found = is_by_anatomy ? found.markers.size() : 0;

  const BodyAlone from(source, source_faces, marked(found.markers, &Marker::source));
  const BodyAlone to(target, target_faces, marked(found.markers, &Marker::target));
  for (Marker& marker : found.markers) {
    marker = {from.own_vertex(marker.source), to.own_vertex(marker.target)};
  }
  if (!is_by_anatomy) {
    found = complete_markers(from.mesh(), to.mesh(), found.markers, options.find_markers, true);
  }
  Pairing pairing =
      pair_surfaces(from.mesh(), to.mesh(), std::move(found), from.own_triangles(chosen), options);
  Correspondence& map = pairing.map;
  for (Note& note : assess(from.mesh(), to.mesh(), map).notes) map.notes.push_back(std::move(note));

  for (Marker& marker : pairing.markers.markers) {
    marker = {from.whole_vertex(marker.source), to.whole_vertex(marker.target)};
  }
  for (auto& [s, t] : map.pairs) std::tie(s, t) = std::pair(from.whole_triangle(s), to.whole_triangle(t));
  map.source_vertex_count = source.vertex_count();
  map.target_vertex_count = target.vertex_count();
  if (!from.is_whole()) map.source_triangles = triangulate(source);
  if (!to.is_whole()) map.target_triangles = triangulate(target);
  keep_target_parts(target, options.target_parts, map.pairs);
  if (std::ranges::count(is_gear, 1) > 0) unpair_gear(is_gear, kin.value().source.find_gear({}), map);
  return pairing;
}

Correspondence correspond(const Mesh& source, const Mesh& target, std::span<const Marker> markers,
                          const CorrespondOptions& options) {
  return pairing::pair_meshes(source, target, markers, options).map;
}

}  // namespace pliant
