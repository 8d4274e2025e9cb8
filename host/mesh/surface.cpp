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

/// Leaves out each triangle that has the vertices of an earlier one, and returns how many there were.
std::size_t drop_repeats(std::span<const Index> rings, Surface& surface) {
  std::vector<std::pair<Triangle, Index>> suspects;
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    const Index other = rings[3 * t];
    Triangle own = surface.triangles[t];
    if (other == 3 * t ||
        (rings[other] == 3 * t && surface.triangles[other / 3][(other + 2) % 3] != own[2])) {
      continue;
    }
    std::sort(own.begin(), own.end());
    suspects.emplace_back(own, t);
  }
  bucket_sort(suspects, [](const auto& entry) { return entry.first[0]; });
  for (std::size_t i = 1; i < suspects.size(); ++i) {
    if (suspects[i].first != suspects[i - 1].first) continue;
    surface.triangles[suspects[i].second][0] = surface.origin[suspects[i].second] = kNoIndex;
  }
  std::erase(surface.origin, kNoIndex);
  return std::erase_if(surface.triangles, [](const Triangle& t) { return t[0] == kNoIndex; });
}

/// Keeps the usable triangles, each once, as triples of representative vertices. `rings` change with them.
void select_triangles(std::span<const Vec3> positions, std::span<const Triangle> triangles,
                      std::span<const Index> representative, std::vector<Index>& rings, Surface& surface) {
  const double size = surface.bounds.diagonal();
  surface.triangles.reserve(triangles.size());
  surface.origin.reserve(triangles.size());
  for (Index t = 0; t < triangles.size(); ++t) {
    const auto [a, b, c] = triangles[t];
    const Triangle joined{representative[a], representative[b], representative[c]};
    if (!corners_of(positions, joined).usable(size)) continue;
    surface.triangles.push_back(joined);
    surface.origin.push_back(t);
  }
  if (const std::size_t flat = triangles.size() - surface.triangles.size(); flat > 0) {
    surface.repairs.emplace_back(
        fmt::format("left {} with no area out of the solve", counted(flat, "triangle")));
  }
  if (!std::ranges::equal(surface.triangles, triangles)) {
    rings = edge_rings(surface.triangles, positions.size());
  }
  if (const std::size_t repeated = drop_repeats(rings, surface); repeated > 0) {
    surface.repairs.emplace_back(
        fmt::format("left {} out of the solve", counted(repeated, "repeated triangle")));
    rings = edge_rings(surface.triangles, positions.size());
  }
}

void number_nodes(std::span<const Vec3> positions, std::span<const Index> representative, Surface& surface) {
  std::vector<char> used(positions.size());
  for (const Triangle& t : surface.triangles) used[t[0]] = used[t[1]] = used[t[2]] = 1;
  surface.node_of.assign(positions.size(), kNoIndex);
  surface.vertex_of.reserve(positions.size());
  surface.positions.reserve(positions.size());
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
    surface.repairs.emplace_back(
        fmt::format("joined {} along seams for the solve", counted_vertices(joined)));
  }
  if (unused > 0) {
    surface.repairs.emplace_back(
        fmt::format("{} in no usable face will follow the nearest triangle", counted_vertices(unused)));
  }
}

void connect(std::span<const Index> rings, Surface& surface) {
  surface.neighbours.resize(surface.triangles.size());
  std::size_t non_manifold = 0;
  for (Index corner = 0; corner < rings.size(); ++corner) {
    const Index next = rings[corner];
    surface.neighbours[corner / 3][corner % 3] = next == corner ? kNoIndex : next / 3;
    // A ring falls once, from its last corner to its first.
    non_manifold += rings[next] != corner && next < corner ? 1 : 0;
  }
  if (non_manifold > 0) {
    surface.repairs.emplace_back(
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
  std::vector<char> used(positions.size());
  for (const Triangle& t : triangles) used[t[0]] = used[t[1]] = used[t[2]] = 1;
  Bounds bounds;
  for (std::size_t v = 0; v < used.size(); ++v) {
    if (used[v] != 0) bounds.add(positions[v]);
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
  std::vector<Index> rings = edge_rings(triangles, positions.size());
  Welding welding = weld_seams(positions, triangles, rings, weld, hints);
  join_collapsed_edges(positions, triangles, size, hints.twin, welding.representative);
  select_triangles(positions, triangles, welding.representative, rings, surface);
  if (surface.triangles.empty()) fail("{}: no face has any area", name);
  number_nodes(positions, welding.representative, surface);
  connect(rings, surface);
  surface.across_slits = std::move(welding.across_slits);
  if (welding.slits > 0) {
    surface.repairs.emplace_back(fmt::format("left {} free to open, as lips do; --weld all joins them",
                                             counted(welding.slits, "closed slit")));
  }
  for (Note& repair : surface.repairs) repair = remark(fmt::format("{}: {}", name, repair));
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
