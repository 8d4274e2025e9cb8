#include "rigidity/registration.hpp"

#include "mesh/name.hpp"
#include "mesh/triangulate.hpp"
#include "rigidity/alignment.hpp"
#include "rigidity/fit.hpp"

namespace pliant::rigidity {
namespace {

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

}  // namespace

Registration::Registration(const Mesh& source_mesh, const Mesh& target_mesh, std::span<const Marker> markers,
                           Alignment mode)
    : map{.source_vertex_count = source_mesh.vertex_count(),
          .target_vertex_count = target_mesh.vertex_count(),
          .source_triangles = triangulate(source_mesh),
          .target_triangles = triangulate(target_mesh)},
      source(make_surface(name_of(source_mesh, "source"), source_mesh.positions, map.source_triangles,
                          Weld::kAuto)),
      target(make_surface(name_of(target_mesh, "target"), target_mesh.positions, map.target_triangles,
                          Weld::kAuto)) {
  align(source_mesh, target_mesh, markers, mode, map);
  const auto to_unit = [&](const Vec3& p) { return (p - target.bounds.centre()) / target.bounds.diagonal(); };
  for (Vec3& p : source.positions) p = to_unit(map.alignment(p));
  for (Vec3& p : target.positions) p = to_unit(p);
  orient_outward(source);
  orient_outward(target);

  const std::vector<Index> nodes = nearest_nodes(source, source_mesh.positions);
  std::vector<SurfaceFit::Pull> pulls;
  for (const Marker& marker : markers) {
    pulls.push_back({nodes[marker.source], to_unit(target_mesh.positions[marker.target])});
  }
  const SurfaceFit fit(source, std::move(pulls));
  std::vector<Vec3> rough = fit.fit_markers();
  face_like(target, TriangleIndex(rough, source.triangles));
  source.positions =
      fit.fit_closest_points(std::move(rough), TriangleIndex(target.positions, target.triangles));
}

}  // namespace pliant::rigidity
