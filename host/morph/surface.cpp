// The watertight morph: where a's vertices end, and the transfer that carries them there.

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/point_index.hpp"
#include "mesh/name.hpp"
#include "mesh/numbering.hpp"
#include "mesh/triangle_index.hpp"
#include "morph/staging.hpp"
#include "morph/turns.hpp"
#include "pairing/registration.hpp"
#include "pairing/search/find_markers.hpp"

namespace pliant::morph {
namespace {

/// The share of `surface`'s area that lies further than `reach` from the other.
double share_beyond(const Surface& surface, const Surface& other, double reach) {
  const TriangleIndex index(other.positions, other.triangles);
  double all = 0;
  double far = 0;
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    all += surface.corners(t).area();
    if (!index.nearest(surface.corners(t).centre(), reach)) far += surface.corners(t).area();
  }
  return far / all;
}

std::vector<Vec3> fitted(const Mesh& a, const Mesh& b, std::span<const Marker> markers, Notes& notes) {
  const FoundMarkers found = pairing::complete_markers(a, b, markers, MarkerSearch::kAuto, false);
  const pairing::Registration fit(a, b, found.markers, Alignment::kAuto, {.found = found.found > 0});
  notes = found.notes;
  notes.insert(notes.end(), fit.map.notes.begin(), fit.map.notes.end());
  if (const double missed = share_beyond(fit.target, fit.source, 0.02); missed > 0.05) {
    notes.emplace_back(
        fmt::format("{}: {:.0f}% of it lies over 2% of its diagonal from the last frame; add markers there",
                    name_of(b, "second mesh"), 100 * missed));
  }
  const std::vector<Index> nodes = nearest_nodes(fit.source, a.positions);
  std::vector<Vec3> goals(a.vertex_count());
  for (std::size_t v = 0; v < goals.size(); ++v) {
    const Vec3 offset = a.positions[v] - a.positions[fit.source.vertex_of[nodes[v]]];
    goals[v] = fit.from_unit(fit.source.positions[nodes[v]]) +
               fit.map.alignment.scale * (fit.map.alignment.rotation * offset);
  }
  return goals;
}

Transfer loose_to_whole(const Surface& surface, const std::string& name) {
  Mesh loose{.name = name};
  Mesh whole{.name = name, .positions = surface.positions};
  Correspondence map{.source_vertex_count = 3 * surface.triangles.size(),
                     .target_vertex_count = whole.vertex_count(),
                     .target_triangles = surface.triangles};
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    for (const Index node : surface.triangles[t]) loose.positions.push_back(surface.positions[node]);
    loose.add_face(map.source_triangles.emplace_back(Triangle{3 * t, 3 * t + 1, 3 * t + 2}));
    whole.add_face(surface.triangles[t]);
    map.pairs.push_back({t, t});
  }
  return {
      loose, whole, map, {.weld = Weld::kNone, .face = FaceRules::kOff, .ground = false, .contact = false}};
}

}  // namespace

Plan plan_surface(const Mesh& a, const Mesh& b, std::span<const Marker> markers, bool blend_colors) {
  const std::string name = name_of(a, "first mesh");
  Plan plan{a, b.positions};
  if (!markers.empty() || !same_surface(a, b)) plan.last_frame = fitted(a, b, markers, plan.notes);
  // A slit that is shut at both ends stays shut on the way.
  const Surface surface =
      make_surface(name, a.positions, triangulate(a), Weld::kAuto,
                   {.twin = plan.last_frame, .is_lips = [](const Vec3& /*middle*/) { return false; }});
  plan.notes.insert(plan.notes.end(), surface.repairs.begin(), surface.repairs.end());
  std::vector<Vec3> goals(surface.vertex_of.size());
  for (std::size_t node = 0; node < goals.size(); ++node) {
    goals[node] = plan.last_frame[surface.vertex_of[node]];
  }
  plan.skin.emplace(Skin{find_turns(surface, goals), loose_to_whole(surface, name),
                         nearest_nodes(surface, a.positions), surface.vertex_of});
  if (!blend_colors) return plan;
  const std::vector<Color> theirs = colors_of(b, plan.notes);
  const PointIndex index(b.positions);
  for (const Vec3& p : plan.last_frame) plan.last_colors.push_back(theirs[index.nearest(p)]);
  take_colors(colors_of(a, plan.notes), plan);
  return plan;
}

}  // namespace pliant::morph
