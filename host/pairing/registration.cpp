#include "pairing/registration.hpp"

#include <algorithm>

#include "anatomy/face.hpp"
#include "core/parallel.hpp"
#include "mesh/name.hpp"
#include "mesh/triangulate.hpp"
#include "pairing/alignment.hpp"
#include "pairing/counterparts.hpp"
#include "pairing/fit.hpp"

namespace pliant::pairing {
namespace {

/// Turns over the pieces of `target` that mostly face away from the roughly fitted source.
void face_like(Surface& target, const TriangleIndex& source) {
  // So many of a piece's triangles are enough to tell.
  constexpr std::size_t kVoters = 2000;
  std::vector<Index> voters;
  for (const std::vector<Index>& piece : pieces_of(target)) {
    const std::size_t count = std::min(piece.size(), kVoters);
    for (std::size_t k = 0; k < count; ++k) voters.push_back(piece[k * piece.size() / count]);
  }
  std::vector<double> ballots(voters.size());
  share_each(voters.size(), [&](Index k) {
    const Corners corners = target.corners(voters[k]);
    const TriangleIndex::Hit hit = source.nearest(corners.centre());
    const double agreement = dot(corners.normal(), source.normal(hit.triangle));
    // Near triangles say the most, and a clear majority is needed.
    ballots[k] = corners.area() * (agreement + 0.3) / (hit.distance + 0.01);
  });
  std::vector<double> votes(target.piece_count);
  for (Index k = 0; k < voters.size(); ++k) votes[target.piece_of_triangle(voters[k])] += ballots[k];
  for (Index t = 0; t < target.triangles.size(); ++t) {
    if (votes[target.piece_of_triangle(t)] < 0) flip(target, t);
  }
}

/// Further than this, a node has no counterpart: the source has a part that the target lacks.
constexpr double kReach = 0.1;
/// The same for the inside of a mouth or a socket. If that were drawn far, it would drag the rim after it.
constexpr double kCavityReach = 0.05 * kReach;
/// Skin that sees less of the sky than this is shut in, and not merely hidden by a limb.
constexpr double kEnclosed = 0.02;
/// Two places on faces are alike if one sees less than twice as much of the sky as the other, plus this.
constexpr double kExposureSlack = 0.15;

std::vector<Index> marked_nodes(const Surface& surface, const Mesh& mesh, std::span<const Marker> markers,
                                Index Marker::* side) {
  const std::vector<Index> nodes = nearest_nodes(surface, mesh.positions);
  std::vector<Index> marked(markers.size());
  std::ranges::transform(markers, marked.begin(), [&](const Marker& marker) { return nodes[marker.*side]; });
  return marked;
}

/// Draws the source's skin to the target's.
std::vector<Vec3> fit_skin(const Registration& all, const SurfaceFit& fit, std::vector<Vec3> rough) {
  // A node is as exposed as the most exposed of its triangles, and below 0 if none is skin.
  std::vector<double> exposure(rough.size(), -1);
  for (const Index t : members_of(all.source_skin)) {
    for (const Index node : all.source.triangles[t]) {
      exposure[node] = std::max(exposure[node], all.source_layers.exposure.own[t]);
    }
  }
  const Counterparts goals(all.target, all.target_skin);
  return fit.fit_closest_points(std::move(rough), [&](Index node, const Vec3& place, const Vec3& normal) {
    const auto alike = [&](Index t) { return all.alike(exposure[node], all.target_layers.exposure.own[t]); };
    const double reach = all.face && exposure[node] < anatomy::kHidden ? kCavityReach : kReach;
    const TriangleIndex::Hit hit =
        exposure[node] < 0 ? TriangleIndex::Hit() : goals.find(place, normal, reach, alike);
    return !hit || (all.face && goals.beyond_border(hit, place)) ? std::nullopt : std::optional(hit.point);
  });
}

}  // namespace

bool Registration::alike(double on_source, double on_target) const {
  // On a body, a limb may hide a place in one mesh that lies open in the other. So only skin that is shut in
  // is kept from open skin.
  if (!face) return on_source > kEnclosed || on_target < 2 * anatomy::kHidden;
  return std::max(on_source, on_target) < 2 * std::min(on_source, on_target) + kExposureSlack;
}

Registration::Registration(const Mesh& source_mesh, const Mesh& target_mesh, std::span<const Marker> markers,
                           Alignment mode, const FitPurpose& purpose)
    : map{.source_vertex_count = source_mesh.vertex_count(),
          .target_vertex_count = target_mesh.vertex_count(),
          .source_triangles = triangulate(source_mesh),
          .target_triangles = triangulate(target_mesh)},
      source(make_surface(name_of(source_mesh, "source"), source_mesh.positions, map.source_triangles,
                          Weld::kAuto)),
      target(make_surface(name_of(target_mesh, "target"), target_mesh.positions, map.target_triangles,
                          Weld::kAuto)) {
  align(source_mesh, target_mesh, markers, mode, {purpose.by_layers, purpose.found}, map);
  const std::vector<Index> marked = marked_nodes(source, source_mesh, markers, &Marker::source);
  const std::vector<Index> target_marked = marked_nodes(target, target_mesh, markers, &Marker::target);
  orient_outward(source);
  orient_outward(target);
  unit = target.bounds.diagonal();
  if (const Index piece = piece_with_most(source, marked); purpose.by_layers && piece != kNoIndex) {
    if (const auto found = anatomy::find_face(source, piece, map.source_triangles)) {
      face = true;
      unit = std::min(unit, 2 * map.alignment.scale * found->skin.bounds.diagonal());
    }
  }
  const auto to_unit = [&](const Vec3& p) { return (p - target.bounds.centre()) / unit; };
  for (Vec3& p : source.positions) p = to_unit(map.alignment(p));
  for (Vec3& p : target.positions) p = to_unit(p);
  for (Index t = 0; determinant(map.alignment.rotation) < 0 && t < source.triangles.size(); ++t) {
    flip(source, t);
  }

  std::vector<SurfaceFit::Pull> pulls;
  pulls.reserve(markers.size());
  for (std::size_t m = 0; m < markers.size(); ++m) {
    pulls.push_back({marked[m], to_unit(target_mesh.positions[markers[m].target])});
  }
  const SurfaceFit fit(source, std::move(pulls));
  std::vector<Vec3> rough = fit.fit_markers();
  face_like(target, TriangleIndex(rough, source.triangles));
  if (!purpose.by_layers) {
    const Counterparts goals(target, Region(target.triangles.size(), 1));
    source.positions =
        fit.fit_closest_points(std::move(rough), [&](Index, const Vec3& place, const Vec3& normal) {
          const TriangleIndex::Hit hit = goals.find(place, normal, kReach);
          return hit ? std::optional(hit.point) : std::nullopt;
        });
    return;
  }

  Bounds focus;
  focus.add(rough);
  focus.add(source.positions);
  // Eyeballs hide the edges of the lids. If the target has no eyeballs, the source's are left out of its
  // exposure too.
  source_layers = find_layers(source, marked, focus, face, target.piece_count > 1);
  target_layers = find_layers(target, target_marked, focus.grown(kReach), face, true);
  driving = region_where(
      source, [&](Index t) { return purpose.chosen.empty() || purpose.chosen[source.origin[t]] != 0; });
  source_skin = region_where(source, [&](Index t) {
    return driving[t] != 0 && source_layers.is_extra[source.piece_of_triangle(t)] == 0;
  });
  target_skin =
      region_where(target, [&](Index t) { return target_layers.is_extra[target.piece_of_triangle(t)] == 0; });
  source.positions = fit_skin(*this, fit, std::move(rough));
}

}  // namespace pliant::pairing
