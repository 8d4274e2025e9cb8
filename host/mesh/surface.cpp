#include "mesh/surface.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <optional>
#include <utility>

#include "core/bucket_sort.hpp"
#include "core/disjoint_sets.hpp"
#include "core/fail.hpp"
#include "core/point_index.hpp"
#include "mesh/edges.hpp"
#include "mesh/require_faces.hpp"
#include "mesh/weld.hpp"

namespace pliant {
namespace {

/// Joins the ends of each edge that is too short to leave its triangle any area, as in a doubled edge loop.
void join_collapsed_edges(std::span<const Vec3> positions, std::span<const Triangle> triangles, double size,
                          std::span<const Vec3> twin, std::vector<Index>& representative) {
  const double twin_size = diagonal(twin);
  std::optional<DisjointSets> sets;
  for (const Triangle& t : triangles) {
    const Corners corners = corners_of(positions, t);
    if (corners.usable(size)) continue;
    const double shortest = std::max(1e-3 * corners.longest_edge(), 1e-6 * size);
    for (std::size_t k = 0; k < 3; ++k) {
      const Index a = t[k];
      const Index b = t[(k + 1) % 3];
      if (norm(positions[a] - positions[b]) > shortest) continue;
      if (!twin.empty() && norm(twin[a] - twin[b]) * size > 10 * shortest * twin_size) continue;
      if (!sets) sets.emplace(positions.size());
      sets->join(representative[a], representative[b]);
    }
  }
  if (!sets) return;
  for (Index& vertex : representative) vertex = sets->find(vertex);
}

/// Keeps the usable triangles, each once, as triples of representative vertices.
void select_triangles(std::span<const Vec3> positions, std::span<const Triangle> triangles,
                      std::span<const Index> representative, Surface& surface) {
  const auto joined = [&](const Triangle& t) {
    return Triangle{representative[t[0]], representative[t[1]], representative[t[2]]};
  };
  const double size = surface.bounds.diagonal();
  std::vector<std::pair<Triangle, Index>> usable;
  for (Index t = 0; t < triangles.size(); ++t) {
    Triangle key = joined(triangles[t]);
    if (!corners_of(positions, key).usable(size)) continue;
    std::sort(key.begin(), key.end());
    usable.emplace_back(key, t);
  }
  bucket_sort(usable, [](const auto& entry) { return entry.first[0]; });
  for (std::size_t i = 0; i < usable.size(); ++i) {
    if (i == 0 || usable[i].first != usable[i - 1].first) surface.origin.push_back(usable[i].second);
  }
  bucket_sort(surface.origin, [](Index t) { return t / 4; });
  for (const Index t : surface.origin) surface.triangles.push_back(joined(triangles[t]));

  if (const std::size_t flat = triangles.size() - usable.size(); flat > 0) {
    surface.repairs.push_back(
        fmt::format("left {} with no area out of the solve", counted(flat, "triangle")));
  }
  if (const std::size_t repeated = usable.size() - surface.origin.size(); repeated > 0) {
    surface.repairs.push_back(
        fmt::format("left {} out of the solve", counted(repeated, "repeated triangle")));
  }
}

void number_nodes(std::span<const Vec3> positions, std::span<const Index> representative, Surface& surface) {
  std::vector<char> used(positions.size());
  for (const Triangle& t : surface.triangles) used[t[0]] = used[t[1]] = used[t[2]] = 1;
  surface.node_of.assign(positions.size(), kNoIndex);
  std::size_t joined = 0;
  std::size_t unused = 0;
  for (Index v = 0; v < positions.size(); ++v) {
    if (used[v] != 0) {
      surface.node_of[v] = static_cast<Index>(surface.vertex_of.size());
      surface.vertex_of.push_back(v);
      surface.positions.push_back(positions[v]);
    } else {
      surface.node_of[v] = surface.node_of[representative[v]];
      ++(surface.node_of[v] == kNoIndex ? unused : joined);
    }
  }
  for (Triangle& t : surface.triangles) {
    t = {surface.node_of[t[0]], surface.node_of[t[1]], surface.node_of[t[2]]};
  }

  if (joined > 0) {
    surface.repairs.push_back(fmt::format("joined {} along seams for the solve", counted_vertices(joined)));
  }
  if (unused > 0) {
    surface.repairs.push_back(
        fmt::format("{} in no usable face will follow the nearest triangle", counted_vertices(unused)));
  }
}

void connect(Surface& surface) {
  surface.neighbours.assign(surface.triangles.size(), {kNoIndex, kNoIndex, kNoIndex});
  std::size_t non_manifold = 0;
  for_each_edge(edge_uses(surface.triangles), [&](std::span<const EdgeUse> uses) {
    if (uses.size() > 2) ++non_manifold;
    for (std::size_t i = 0; uses.size() > 1 && i < uses.size(); ++i) {
      surface.neighbours[uses[i].corner / 3][uses[i].corner % 3] = uses[(i + 1) % uses.size()].corner / 3;
    }
  });
  if (non_manifold > 0) {
    surface.repairs.push_back(
        fmt::format("kept the faces around {} together", counted(non_manifold, "non-manifold edge")));
  }

  DisjointSets pieces(surface.positions.size());
  for (const Triangle& t : surface.triangles) {
    pieces.join(t[0], t[1]);
    pieces.join(t[0], t[2]);
  }
  surface.piece_of = pieces.representatives();
  for (Index node = 0; node < surface.piece_of.size(); ++node) {
    Index& piece = surface.piece_of[node];
    piece = piece == node ? surface.piece_count++ : surface.piece_of[piece];
  }
}

/// Winds the triangles that can be reached from `seed` like it. Returns them, and how many were flipped. It
/// spreads first across the edges where the file agrees with itself, so that one bad face cannot turn its
/// neighbours.
std::pair<std::vector<Index>, std::size_t> wind_alike(Surface& surface, Index seed, std::vector<char>& done) {
  std::vector<Index> patch;
  std::size_t flipped = 0;
  std::deque<std::pair<Index, bool>> queue{{seed, false}};
  while (!queue.empty()) {
    const auto [t, turned] = queue.front();
    queue.pop_front();
    if (std::exchange(done[t], 1) != 0) continue;
    if (turned) flip(surface, t);
    flipped += turned ? 1 : 0;
    patch.push_back(t);
    const Triangle own = surface.triangles[t];
    for (std::size_t side = 0; side < 3; ++side) {
      const Index n = surface.neighbours[t][side];
      if (n == kNoIndex || done[n] != 0) continue;
      const Triangle other = surface.triangles[n];
      const auto shared =
          static_cast<std::size_t>(std::find(other.begin(), other.end(), own[side]) - other.begin());
      const bool turn = other[(shared + 1) % 3] == own[(side + 1) % 3];
      queue.insert(turn == turned ? queue.begin() : queue.end(), {n, turn});
    }
  }
  return {std::move(patch), flipped};
}

}  // namespace

Bounds used_bounds(std::span<const Vec3> positions, std::span<const Triangle> triangles) {
  Bounds bounds;
  for (const Triangle& t : triangles) {
    for (const Index v : t) bounds.add(positions[v]);
  }
  return bounds;
}

Surface make_surface(const std::string& name, std::span<const Vec3> positions,
                     std::span<const Triangle> triangles, Weld weld, const SeamHints& hints) {
  require_faces(name, triangles.size());
  Surface surface;
  surface.bounds = used_bounds(positions, triangles);
  const double size = surface.bounds.diagonal();
  if (size != 0 && !(size > 1e-30 && size < 1e30)) {
    fail("{}: the mesh is {:g} across, outside the limits of 1e-30 to 1e30; change its units", name, size);
  }
  Welding welding = weld_seams(positions, triangles, weld, hints);
  join_collapsed_edges(positions, triangles, size, hints.twin, welding.representative);
  select_triangles(positions, triangles, welding.representative, surface);
  if (surface.triangles.empty()) fail("{}: no face has any area", name);
  number_nodes(positions, welding.representative, surface);
  connect(surface);
  if (welding.slits > 0) {
    surface.repairs.push_back(fmt::format("left {} free to open, as lips do; --weld all joins them",
                                          counted(welding.slits, "closed slit")));
  }
  for (std::string& repair : surface.repairs) repair = fmt::format("{}: {}", name, repair);
  return surface;
}

void flip(Surface& surface, Index triangle) {
  std::swap(surface.triangles[triangle][1], surface.triangles[triangle][2]);
  std::swap(surface.neighbours[triangle][0], surface.neighbours[triangle][2]);
}

std::vector<Index> nearest_nodes(const Surface& surface, std::span<const Vec3> vertices) {
  std::vector<Index> nodes = surface.node_of;
  if (std::find(nodes.begin(), nodes.end(), kNoIndex) == nodes.end()) return nodes;
  std::vector<Vec3> places(surface.vertex_of.size());
  for (std::size_t node = 0; node < places.size(); ++node) places[node] = vertices[surface.vertex_of[node]];
  const PointIndex index(std::move(places));
  for (std::size_t v = 0; v < nodes.size(); ++v) {
    if (nodes[v] == kNoIndex) nodes[v] = index.nearest(vertices[v]);
  }
  return nodes;
}

double roundness(const Surface& surface, std::span<const Index> triangles) {
  const Vec3 origin = surface.corners(triangles[0]).centre();
  double area = 0;
  double volume = 0;
  Vec3 moment;
  Vec3 opening;
  for (const Index t : triangles) {
    const Corners corners = surface.corners(t);
    area += corners.area();
    moment += corners.area() * (corners.centre() - origin);
    opening += corners.area_vector();
    volume += dot(corners.centre() - origin, corners.area_vector());
  }
  return (volume - dot(moment / area, opening)) / (3 * area * std::sqrt(area));
}

void orient_outward(Surface& surface) {
  std::vector<char> done(surface.triangles.size());
  for (Index seed = 0; seed < surface.triangles.size(); ++seed) {
    if (done[seed] != 0) continue;
    const auto [patch, flipped] = wind_alike(surface, seed, done);
    const double round = roundness(surface, patch);
    if (std::abs(round) < 1e-3 ? 2 * flipped <= patch.size() : round > 0) continue;
    for (const Index t : patch) flip(surface, t);
  }
}

}  // namespace pliant
