#include "skin/levels.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/bucket_sort.hpp"
#include "core/disjoint_sets.hpp"
#include "core/parallel.hpp"
#include "core/point_index.hpp"
#include "mesh/weld.hpp"

namespace pliant::skinning {
namespace {

using Edges = std::vector<std::pair<Index, Index>>;

/// Pieces that are this near are neighbours.
constexpr double kTouching = 0.02;

double squared(const Vec3& v) { return dot(v, v); }

/// The means of the finer level's nodes, without edges.
Level merged(const Level& finer, std::vector<Index> node_of) {
  Level level;
  level.mass.resize(std::ranges::max(node_of) + 1);
  for (std::size_t i = 0; i < finer.size(); ++i) level.mass[node_of[i]] += finer.mass[i];
  const auto average = [&](std::span<const Vec3> points, std::span<Vec3> means) {
    for (std::size_t i = 0; i < points.size(); ++i) {
      means[node_of[i]] += finer.mass[i] / level.mass[node_of[i]] * points[i];
    }
  };
  level.rest.resize(level.mass.size());
  average(finer.rest, level.rest);
  level.frames = Animation(level.size(), finer.frames.frame_count());
  share_out(level.frames.frame_count(),
            [&](std::size_t f) { average(finer.frames.frame(f), level.frames.frame(f)); });
  level.node_of = std::move(node_of);
  return level;
}

/// Vertices on a seam get one node, and so the same weights. Lips that only touch at rest do not.
std::vector<Index> welded(const Level& vertices) {
  const std::vector<Index> lowest = equal_points(vertices.rest);
  const auto never_part = [&](Index a, Index b) {
    for (std::size_t f = 0; f < vertices.frames.frame_count(); ++f) {
      if (squared(vertices.frames.frame(f)[a] - vertices.frames.frame(f)[b]) > 1e-9) return false;
    }
    return true;
  };
  std::vector<Index> node_of(lowest.size());
  // A list through the first vertices of the nodes at one point. Only its start is searched.
  constexpr int kMostTried = 16;
  std::vector<Index> next(lowest.size(), kNoIndex);
  for (Index v = 0, nodes = 0; v < lowest.size(); ++v) {
    Index twin = lowest[v];
    for (int tried = 0; twin != v && !never_part(twin, v); ++tried) {
      if (next[twin] == kNoIndex) next[twin] = v;
      twin = tried < kMostTried ? next[twin] : v;
    }
    node_of[v] = twin == v ? nodes++ : node_of[twin];
  }
  return node_of;
}

/// Adds edges between pieces that touch, and among loose points; then at least one from each piece to the
/// largest. Returns each point's piece.
std::vector<Index> bridge(std::span<const Vec3> points, Edges& edges) {
  DisjointSets sets(points.size());
  for (const auto& [a, b] : edges) sets.join(a, b);
  std::vector<Index> piece_of = sets.representatives();
  if (std::ranges::max(piece_of) == 0) return piece_of;
  const PointIndex all({points.begin(), points.end()});
  std::array<Index, 8> buffer{};
  for (Index a = 0; a < points.size(); ++a) {
    for (const Index b : all.nearest(points[a], buffer)) {
      if (piece_of[a] == piece_of[b]) continue;
      edges.emplace_back(a, b);
      sets.join(a, b);
    }
  }

  const std::vector<Index> group_of = sets.representatives();
  std::vector<Index> sizes(points.size());
  for (const Index group : group_of) ++sizes[group];
  const auto largest = static_cast<Index>(std::ranges::max_element(sizes) - sizes.begin());
  if (sizes[largest] == points.size()) return piece_of;
  std::vector<Index> members;
  std::vector<Vec3> places;
  for (Index a = 0; a < points.size(); ++a) {
    if (group_of[a] != largest) continue;
    members.push_back(a);
    places.push_back(points[a]);
  }
  const PointIndex body(std::move(places));
  std::vector<double> gaps(points.size(), HUGE_VAL);
  Edges nearest(points.size());
  for (Index a = 0; a < points.size(); ++a) {
    if (group_of[a] == largest) continue;
    const Index b = members[body.nearest(points[a])];
    const double gap = norm(points[a] - points[b]);
    if (gap < kTouching) edges.emplace_back(a, b);
    if (gap >= gaps[group_of[a]]) continue;
    gaps[group_of[a]] = gap;
    nearest[group_of[a]] = {a, b};
  }
  edges.insert(edges.end(), nearest.begin(), nearest.end());
  return piece_of;
}

void connect(Level& level, Edges edges) {
  for (auto& [a, b] : edges) {
    if (a > b) std::swap(a, b);
  }
  std::erase_if(edges, [](const auto& edge) { return edge.first == edge.second; });
  bucket_sort(edges, [](const auto& edge) { return edge.first; });
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());

  std::vector<double> posed(edges.size());
  for (std::size_t f = 0; f < level.frames.frame_count(); ++f) {
    const std::span<const Vec3> frame = level.frames.frame(f);
    for (std::size_t e = 0; e < edges.size(); ++e) {
      posed[e] += squared(frame[edges[e].first] - frame[edges[e].second]);
    }
  }
  level.starts.assign(level.size() + 1, 0);
  for (const auto& [a, b] : edges) {
    ++level.starts[a + 1];
    ++level.starts[b + 1];
  }
  std::partial_sum(level.starts.begin(), level.starts.end(), level.starts.begin());
  level.neighbours.resize(2 * edges.size());
  std::vector<std::size_t> next = level.starts;
  for (std::size_t e = 0; e < edges.size(); ++e) {
    const auto [a, b] = edges[e];
    constexpr double kTiny = 1e-8;
    const double kept = (squared(level.rest[a] - level.rest[b]) + kTiny) /
                        (posed[e] / static_cast<double>(level.frames.frame_count()) + kTiny);
    const auto bond = static_cast<float>(std::clamp(kept * kept, 1e-6, 1.0));
    level.neighbours[next[a]++] = {b, bond};
    level.neighbours[next[b]++] = {a, bond};
  }
}

Level finest(const Mesh& mesh, std::vector<Vec3> rest, Animation frames) {
  Level vertices;
  vertices.mass.assign(rest.size(), 1);
  vertices.rest = std::move(rest);
  vertices.frames = std::move(frames);
  Level level = merged(vertices, welded(vertices));
  Edges edges;
  edges.reserve(mesh.corners.size());
  for (std::size_t f = 0; f < mesh.face_count(); ++f) {
    const std::span<const Index> face = mesh.face(f);
    for (std::size_t k = 0; k < face.size(); ++k) {
      edges.emplace_back(level.node_of[face[k]], level.node_of[face[(k + 1) % face.size()]]);
    }
  }
  level.piece_of = bridge(level.rest, edges);
  connect(level, std::move(edges));
  return level;
}

/// Most nodes join their nearest neighbour. Those that are furthest from any stay as they are.
Level coarser(const Level& finer) {
  struct Choice {
    double cost;
    Index node;
    Index nearest;
  };
  std::vector<Choice> choices(finer.size());
  for (Index a = 0; a < finer.size(); ++a) {
    choices[a] = {HUGE_VAL, a, a};
    for (const auto& [b, bond] : finer.neighbours_of(a)) {
      const double cost =
          (squared(finer.rest[a] - finer.rest[b]) + 1e-8) * (finer.mass[a] + finer.mass[b]) / bond;
      if (cost < choices[a].cost) choices[a] = {cost, a, b};
    }
  }
  std::ranges::stable_sort(choices, {}, &Choice::cost);
  std::vector<Index> leader(finer.size(), kNoIndex);
  const std::span<const Choice> joining = std::span(choices).first(choices.size() * 4 / 5);
  // Pairs come first, and each other node joins a pair. If it could join one that had only just joined, a
  // whole line of a regular mesh would become one node.
  for (const auto& [cost, a, b] : joining) {
    if (leader[a] == kNoIndex && leader[b] == kNoIndex) leader[a] = leader[b] = b;
  }
  for (const auto& [cost, a, b] : joining) {
    if (leader[a] == kNoIndex) leader[a] = leader[b];
  }
  std::vector<Index> node_of(finer.size());
  for (Index a = 0, nodes = 0; a < finer.size(); ++a) {
    if (leader[a] == kNoIndex) leader[a] = a;
    if (leader[a] == a) node_of[a] = nodes++;
  }
  for (Index a = 0; a < finer.size(); ++a) node_of[a] = node_of[leader[a]];

  Level level = merged(finer, std::move(node_of));
  Edges edges;
  for (Index a = 0; a < finer.size(); ++a) {
    for (const auto& [b, bond] : finer.neighbours_of(a)) {
      if (a < b) edges.emplace_back(level.node_of[a], level.node_of[b]);
    }
  }
  connect(level, std::move(edges));
  return level;
}

}  // namespace

std::vector<Level> make_levels(const Mesh& mesh, std::vector<Vec3> rest, Animation frames,
                               std::size_t nodes) {
  std::vector<Level> levels;
  levels.push_back(finest(mesh, std::move(rest), std::move(frames)));
  while (levels.back().size() > nodes) {
    check_interrupt();
    levels.push_back(coarser(levels.back()));
  }
  return levels;
}

}  // namespace pliant::skinning
