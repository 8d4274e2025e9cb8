// Deformation Transfer for Triangle Meshes (Sumner and Popović 2004), section 5: fit the source to the
// target, then pair the triangles that have come to lie on each other.

#include <algorithm>

#include "core/fail.hpp"

#include "mesh/name.hpp"
#include "mesh/numbering.hpp"
#include "mesh/require_faces.hpp"
#include "mesh/triangulate.hpp"
#include "rigidity/alignment.hpp"
#include "rigidity/fit.hpp"

namespace pliant {
namespace {

using rigidity::SurfaceFit;

/// The target takes the source's triangles, so its own may be wound or split otherwise.
Correspondence pair_same_faces(const Mesh& source, const Mesh& target, Alignment mode) {
  const bool same_counts =
      source.vertex_count() == target.vertex_count() &&
      first_triangle(source, source.face_count()) == first_triangle(target, target.face_count());
  if (!same_faces(source, target) &&
      !(same_counts && shared_edges(triangulate(source), triangulate(target)) > 0.6)) {
    fail("{} ({}, {}) and {} ({}, {}) have different faces, so markers are needed: pass --markers or --map",
         name_of(source, "source"), counted_vertices(source.vertex_count()),
         counted(source.face_count(), "face"), name_of(target, "target"),
         counted_vertices(target.vertex_count()), counted(target.face_count(), "face"));
  }
  Correspondence map{.source_vertex_count = source.vertex_count(),
                     .target_vertex_count = target.vertex_count(),
                     .source_triangles = triangulate(source),
                     .same_vertices = true};
  map.target_triangles = map.source_triangles;
  for (Index t = 0; t < map.source_triangles.size(); ++t) map.pairs.push_back({t, t});

  rigidity::align(source, target, {}, mode, map);
  return map;
}

/// The node nearest to a vertex, which is its own unless it is in no usable face.
Index node_for(const Surface& surface, const Mesh& mesh, Index vertex) {
  if (surface.node_of[vertex] != kNoIndex) return surface.node_of[vertex];
  const Vec3& p = mesh.positions[vertex];
  const auto closer = [&](Index a, Index b) {
    return norm(mesh.positions[a] - p) < norm(mesh.positions[b] - p);
  };
  return surface.node_of[*std::min_element(surface.vertex_of.begin(), surface.vertex_of.end(), closer)];
}

/// Turns over the pieces of `target` that mostly face away from the roughly fitted source.
void face_like(Surface& target, const TriangleIndex& source) {
  std::vector<double> votes(target.piece_count);
  for (Index t = 0; t < target.triangles.size(); ++t) {
    const Corners corners = target.corners(t);
    const TriangleIndex::Hit hit = source.nearest(corners.centre());
    const double agreement = dot(corners.normal(), source.normal(hit.triangle));
    // Near triangles say the most, and a clear majority is needed.
    votes[target.piece_of_triangle(t)] += corners.area() * (agreement + 0.3) / (hit.distance + 0.01);
  }
  for (Index t = 0; t < target.triangles.size(); ++t) {
    if (votes[target.piece_of_triangle(t)] < 0) flip(target, t);
  }
}

/// Whether `point` lies past the surface's border, or in one of its holes, rather than over it.
bool beyond_border(const Surface& surface, const TriangleIndex& index, const std::vector<char>& on_border,
                   const TriangleIndex::Hit& hit, const Vec3& point) {
  const Triangle& nodes = surface.triangles[hit.triangle];
  if (std::none_of(nodes.begin(), nodes.end(), [&](Index node) { return on_border[node] != 0; })) {
    return false;
  }
  const double across = norm(cross(point - hit.point, index.normal(hit.triangle)));
  return across > 0.5 * hit.distance + 1e-9;
}

/// For each triangle of `from`, the nearest one of `to` that faces the same way, or `kNoIndex`.
std::vector<Index> nearest_triangles(const Surface& from, const Surface& to, double max_distance) {
  const TriangleIndex index(to.positions, to.triangles);
  std::vector<char> on_border(to.positions.size());
  for (std::size_t t = 0; t < to.triangles.size(); ++t) {
    for (std::size_t k = 0; k < 3; ++k) {
      if (to.neighbours[t][k] == kNoIndex) {
        on_border[to.triangles[t][k]] = on_border[to.triangles[t][(k + 1) % 3]] = 1;
      }
    }
  }
  std::vector<Index> nearest(from.triangles.size(), kNoIndex);
  for (Index t = 0; t < nearest.size(); ++t) {
    const Corners corners = from.corners(t);
    const TriangleIndex::Hit hit = index.nearest(corners.centre(), corners.normal());
    if (hit.distance <= max_distance && !beyond_border(to, index, on_border, hit, corners.centre())) {
      nearest[t] = hit.triangle;
    }
  }
  return nearest;
}

std::vector<Correspondence::Pair> pair_triangles(const Surface& source, const Surface& target,
                                                 double max_distance) {
  std::vector<Correspondence::Pair> pairs;
  // A piece that the source hardly covers, such as teeth or an eyeball behind a captured skin, is better
  // carried along whole than deformed like the skin.
  constexpr double kLeastCover = 0.1;
  std::vector<double> cover(target.piece_count);
  std::vector<double> area(target.piece_count);
  double source_area = 0;
  const std::vector<Index> forward = nearest_triangles(source, target, max_distance);
  const std::vector<Index> backward = nearest_triangles(target, source, max_distance);
  for (Index s = 0; s < forward.size(); ++s) {
    source_area += source.corners(s).area();
    if (forward[s] != kNoIndex) cover[target.piece_of_triangle(forward[s])] += source.corners(s).area();
  }
  for (Index t = 0; t < backward.size(); ++t) area[target.piece_of_triangle(t)] += target.corners(t).area();
  const auto add = [&](Index s, Index t) {
    if (s == kNoIndex || t == kNoIndex) return;
    const Index piece = target.piece_of_triangle(t);
    if (cover[piece] >= kLeastCover * std::min(area[piece], source_area)) {
      pairs.push_back({source.origin[s], target.origin[t]});
    }
  };
  for (Index s = 0; s < forward.size(); ++s) add(s, forward[s]);
  for (Index t = 0; t < backward.size(); ++t) add(backward[t], t);
  std::sort(pairs.begin(), pairs.end());
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  return pairs;
}

}  // namespace

Correspondence correspond(const Mesh& source, const Mesh& target, std::span<const Marker> markers,
                          const CorrespondOptions& options) {
  validate(source);
  validate(target);
  if (!(options.max_distance > 0)) fail("the largest distance between paired triangles must be above 0");
  for (const Mesh* mesh : {&source, &target}) {
    require_faces(name_of(*mesh, "mesh"), mesh->face_count());
  }
  if (markers.empty()) return pair_same_faces(source, target, options.alignment);

  Correspondence map{.source_vertex_count = source.vertex_count(),
                     .target_vertex_count = target.vertex_count(),
                     .source_triangles = triangulate(source),
                     .target_triangles = triangulate(target)};
  Surface from = make_surface(name_of(source, "source"), source.positions, map.source_triangles, Weld::kAuto);
  Surface to = make_surface(name_of(target, "target"), target.positions, map.target_triangles, Weld::kAuto);
  rigidity::align(source, target, markers, options.alignment, map);

  const auto to_unit = [&](const Vec3& p) { return (p - to.bounds.centre()) / to.bounds.diagonal(); };
  for (Vec3& p : from.positions) p = to_unit(map.alignment(p));
  for (Vec3& p : to.positions) p = to_unit(p);
  orient_outward(from);
  orient_outward(to);

  std::vector<SurfaceFit::Pull> pulls;
  for (const Marker& marker : markers) {
    pulls.push_back({node_for(from, source, marker.source), to_unit(target.positions[marker.target])});
  }
  const SurfaceFit fit(from, std::move(pulls));
  std::vector<Vec3> rough = fit.fit_markers();
  face_like(to, TriangleIndex(rough, from.triangles));
  from.positions = fit.fit_closest_points(std::move(rough), TriangleIndex(to.positions, to.triangles));

  map.pairs = pair_triangles(from, to, options.max_distance);
  if (map.pairs.empty()) {
    fail("no triangle of {} comes near {}: check the markers, or raise --max-distance",
         name_of(source, "source"), name_of(target, "target"));
  }
  return map;
}

}  // namespace pliant
