// Deformation Transfer for Triangle Meshes (Sumner and Popović 2004), section 5: fit the source to the
// target, then pair the triangles that have come to lie on each other.

#include <algorithm>

#include "core/fail.hpp"

#include "mesh/name.hpp"
#include "mesh/numbering.hpp"
#include "mesh/require_faces.hpp"
#include "mesh/triangle_index.hpp"
#include "mesh/triangulate.hpp"
#include "rigidity/alignment.hpp"
#include "rigidity/fit.hpp"
#include "rigidity/registration.hpp"

namespace pliant {
namespace {

/// The target takes the source's triangles, so its own may be wound or split otherwise.
Correspondence pair_same_faces(const Mesh& source, const Mesh& target, Alignment mode) {
  if (!same_surface(source, target)) {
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
    const TriangleIndex::Hit hit =
        rigidity::counterpart(index, corners.centre(), corners.normal(), max_distance);
    if (hit && !beyond_border(to, index, on_border, hit, corners.centre())) {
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

  rigidity::Registration fit(source, target, markers, options.alignment);
  Correspondence map = std::move(fit.map);
  map.pairs = pair_triangles(fit.source, fit.target, options.max_distance);
  if (map.pairs.empty()) {
    fail("no triangle of {} comes near {}: check the markers, or raise --max-distance",
         name_of(source, "source"), name_of(target, "target"));
  }
  return map;
}

}  // namespace pliant
