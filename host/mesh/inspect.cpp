#include "pliant/inspect.hpp"

#include <algorithm>
#include <numeric>

#include "core/disjoint_sets.hpp"
#include "mesh/bounds.hpp"
#include "mesh/edges.hpp"
#include "mesh/triangle.hpp"
#include "mesh/triangulate.hpp"
#include "mesh/weld.hpp"

namespace pliant {
namespace {

void count_edges(const Mesh& mesh, MeshReport& report) {
  std::vector<EdgeUse> uses;
  uses.reserve(mesh.corners.size());
  for (std::size_t f = 0; f < mesh.face_count(); ++f) {
    const auto face = mesh.face(f);
    for (Index k = 0; k < face.size(); ++k) {
      uses.emplace_back(face[k], face[(k + 1) % face.size()], mesh.face_offsets[f] + k);
    }
  }
  for_each_edge(std::move(uses), [&](std::span<const EdgeUse> edge) {
    if (edge.size() == 1) ++report.boundary_edges;
    if (edge.size() > 2) ++report.non_manifold_edges;
    if (edge.size() == 2 && mesh.corners[edge[0].corner] == mesh.corners[edge[1].corner]) {
      ++report.clashing_edges;
    }
  });
}

void count_vertices(const Mesh& mesh, MeshReport& report) {
  DisjointSets pieces(mesh.vertex_count());
  std::vector<char> used(mesh.vertex_count());
  for (std::size_t f = 0; f < mesh.face_count(); ++f) {
    for (const Index v : mesh.face(f)) {
      pieces.join(mesh.face(f)[0], v);
      used[v] = 1;
    }
  }
  const std::vector<Index> equal = equal_points(mesh.positions);
  for (Index v = 0; v < used.size(); ++v) {
    if (used[v] == 0) ++report.unused_vertices;
    if (used[v] != 0 && pieces.find(v) == v) ++report.components;
    if (equal[v] != v) ++report.duplicate_vertices;
  }
}

std::size_t count_repeated_faces(const Mesh& mesh) {
  std::vector<Index> sorted = mesh.corners;
  std::vector<std::span<Index>> faces;
  for (std::size_t f = 0; f < mesh.face_count(); ++f) {
    faces.push_back(std::span(sorted).subspan(mesh.face_offsets[f], mesh.face(f).size()));
    std::sort(faces.back().begin(), faces.back().end());
  }
  std::sort(faces.begin(), faces.end(), [](auto a, auto b) {
    return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end());
  });
  const auto end = std::unique(faces.begin(), faces.end(), [](auto a, auto b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  });
  return static_cast<std::size_t>(faces.end() - end);
}

}  // namespace

MeshReport inspect(const Mesh& mesh) {
  validate(mesh);
  MeshReport report;
  Bounds bounds;
  bounds.add(mesh.positions);
  report.low = bounds.low;
  report.high = bounds.high;
  const double size = bounds.diagonal();
  const std::vector<Triangle> triangles = triangulate(mesh);
  for (std::size_t f = 0; f < mesh.face_count(); ++f) {
    const std::size_t corners = mesh.face(f).size();
    ++(corners == 3 ? report.triangles : corners == 4 ? report.quads : report.ngons);
    const auto own = std::span(triangles).subspan(first_triangle(mesh, f), corners - 2);
    const auto usable = [&](const Triangle& t) { return corners_of(mesh.positions, t).usable(size); };
    if (std::none_of(own.begin(), own.end(), usable)) ++report.zero_area_faces;
  }
  count_edges(mesh, report);
  count_vertices(mesh, report);
  report.repeated_faces = count_repeated_faces(mesh);
  return report;
}

}  // namespace pliant
