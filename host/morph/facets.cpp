// A General Algorithm for 3-D Shape Interpolation in a Facet-Based Representation (Hong, Magnenat-Thalmann
// and Thalmann 1988), from the matched centroids on.

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "core/point_index.hpp"
#include "mesh/name.hpp"
#include "morph/normalize.hpp"
#include "morph/plan.hpp"
#include "morph/polygons.hpp"
#include "morph/staging.hpp"

namespace pliant::morph {
namespace {

/// A facet of the in-betweens. Index 0 is the figure with more facets, and index 1 the other.
struct Facet {
  std::array<Index, 2> face;
  /// For each of its corners, a corner within each of those faces.
  std::array<std::vector<Index>, 2> corners{};
};

std::vector<Vec3> polygon_of(const Mesh& mesh, Index face) {
  std::vector<Vec3> points(mesh.face(face).size());
  for (std::size_t c = 0; c < points.size(); ++c) points[c] = mesh.positions[mesh.face(face)[c]];
  return points;
}

std::vector<Index> counting(std::size_t count) {
  std::vector<Index> indices(count);
  std::iota(indices.begin(), indices.end(), 0U);
  return indices;
}

Facet main_facet(const std::array<const Mesh*, 2>& figures, const std::array<Index, 2>& face) {
  std::array polygons{polygon_of(*figures[0], face[0]), polygon_of(*figures[1], face[1])};
  const std::size_t more = polygons[0].size() >= polygons[1].size() ? 0 : 1;
  Facet facet{face};
  facet.corners[more] = counting(polygons[more].size());
  facet.corners[1 - more] = match_corners(std::move(polygons[more]), std::move(polygons[1 - more]));
  return facet;
}

/// Each corner goes where the nearest corner of a neighbouring main facet goes.
Facet extra_facet(const std::array<const Mesh*, 2>& figures, Index face, const Facet& main) {
  const std::vector<Vec3> guide = polygon_of(*figures[0], main.face[0]);
  Facet facet{{face, main.face[1]}, {counting(figures[0]->face(face).size()), {}}};
  for (const Vec3& p : polygon_of(*figures[0], face)) {
    const auto nearer = [&](Index a, Index b) { return norm(guide[a] - p) < norm(guide[b] - p); };
    const auto nearest = std::min_element(main.corners[0].begin(), main.corners[0].end(), nearer);
    facet.corners[1].push_back(main.corners[1][nearest - main.corners[0].begin()]);
  }
  collapse_onto_edge(polygon_of(*figures[1], main.face[1]), facet.corners[1]);
  return facet;
}

std::vector<Facet> pair_facets(const std::array<const Mesh*, 2>& figures, std::span<const Index> main) {
  std::vector<Vec3> centroids = facet_centroids(*figures[0]);
  normalize(centroids);
  std::vector<Facet> facets(centroids.size());
  std::vector<Vec3> main_centroids(main.size());
  for (Index j = 0; j < main.size(); ++j) {
    facets[main[j]] = main_facet(figures, {main[j], j});
    main_centroids[j] = centroids[main[j]];
  }
  // Images by neighbourhood (section 4.3).
  const PointIndex index(std::move(main_centroids));
  for (Index f = 0; f < facets.size(); ++f) {
    if (facets[f].corners[0].empty()) {
      facets[f] = extra_facet(figures, f, facets[main[index.nearest(centroids[f])]]);
    }
  }
  return facets;
}

/// Gives the in-betweens a facet with vertices and a normal of its own, which start as these corners of one
/// of a's faces.
void add_facet(const Mesh& a, Index face, std::span<const Index> corners, Mesh& mesh) {
  const std::size_t part = mesh.parts.size();
  if (part < a.parts.size() && a.parts[part].first_face == face) {
    mesh.parts.emplace_back(a.parts[part]).first_face = static_cast<Index>(mesh.face_count());
  }
  if (!a.face_colors.empty()) mesh.face_colors.push_back(a.face_colors[face]);
  std::vector<Index> vertices;
  for (const Index corner : corners) {
    const Index v = a.face(face)[corner];
    vertices.push_back(static_cast<Index>(mesh.vertex_count()));
    mesh.positions.push_back(a.positions[v]);
    mesh.corner_smoothing.push_back(static_cast<Index>(mesh.face_count()));
    if (!a.colors.empty()) mesh.colors.push_back(a.colors[v]);
    if (!a.corner_uvs.empty()) mesh.corner_uvs.push_back(a.corner_uvs[a.face_offsets[face] + corner]);
    for (std::size_t set = 0; set < a.extra_uvs.size(); ++set) {
      mesh.extra_uvs[set].push_back(a.extra_uvs[set][v]);
    }
  }
  mesh.add_face(vertices);
}

}  // namespace

void check_matching(const Mesh& a, const Mesh& b, std::span<const Index> main) {
  const bool a_larger = a.face_count() >= b.face_count();
  const Mesh& larger = a_larger ? a : b;
  const Mesh& smaller = a_larger ? b : a;
  if (main.size() != smaller.face_count()) {
    fail("the matching has {}, but {} has {}; was it made for other meshes?",
         counted(main.size(), "entry", "entries"), name_of(smaller, "smaller mesh"),
         counted(smaller.face_count(), "facet"));
  }
  std::vector<bool> taken(larger.face_count());
  for (std::size_t j = 0; j < main.size(); ++j) {
    if (main[j] >= taken.size()) {
      fail("entry {} of the matching is {}, but {} has {}", j, main[j], name_of(larger, "larger mesh"),
           counted(taken.size(), "facet"));
    }
    if (taken[main[j]]) fail("entry {} of the matching names facet {} a second time", j, main[j]);
    taken[main[j]] = true;
  }
}

Plan plan_facets(const Mesh& a, const Mesh& b, std::span<const Index> main, bool blend_colors) {
  check_matching(a, b, main);
  const std::size_t from = a.face_count() >= b.face_count() ? 0 : 1;
  if (const Mesh& larger = from == 0 ? a : b; larger.face_offsets.back() > kMaxVertices) {
    fail("{}: as loose facets, it is past the limit of {} vertices", name_of(larger, "larger mesh"),
         kMaxVertices);
  }
  std::vector<Facet> facets = pair_facets(from == 0 ? std::array{&a, &b} : std::array{&b, &a}, main);
  // In the order of a's faces, which keeps its groups and materials together.
  std::stable_sort(facets.begin(), facets.end(),
                   [&](const Facet& x, const Facet& y) { return x.face[from] < y.face[from]; });

  Plan plan{.mesh = {.name = a.name, .uvs = a.uvs, .appearance = a.appearance}, .last_frame = {}};
  plan.mesh.extra_uvs.resize(a.extra_uvs.size());
  for (const auto& [face, corners] : facets) {
    add_facet(a, face[from], corners[from], plan.mesh);
    for (const Index corner : corners[1 - from]) {
      plan.last_frame.push_back(b.positions[b.face(face[1 - from])[corner]]);
    }
  }
  if (!blend_colors) return plan;
  const auto colors_at = [&](const Mesh& mesh, std::size_t end) {
    const std::vector<Color> own = colors_of(mesh, plan.notes);
    std::vector<Color> colors;
    for (const auto& [face, corners] : facets) {
      for (const Index corner : corners[end]) colors.push_back(own[mesh.face(face[end])[corner]]);
    }
    return colors;
  };
  plan.last_colors = colors_at(b, 1 - from);
  take_colors(colors_at(a, from), plan);
  return plan;
}

}  // namespace pliant::morph
