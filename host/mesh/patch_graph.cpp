// Long edges are split, seeds are spread over the nodes so that none is near another along the surface, and
// each node goes to its nearest seed.

#include "mesh/patch_graph.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <queue>

#include "core/disjoint_sets.hpp"
#include "core/point_index.hpp"
#include "core/similarity.hpp"
#include "mesh/touches.hpp"

namespace pliant {
namespace {

using Edges = std::vector<std::pair<Index, Index>>;
using kernels::SparseMatrix;

/// As a share of the diagonal.
constexpr double kTouching = 0.004;

SparseMatrix graph_of(const Edges& edges, std::span<const Vec3> points) {
  SparseMatrix graph;
  graph.column_count = static_cast<Index>(points.size());
  graph.offsets.assign(points.size() + 1, 0);
  for (const auto& [a, b] : edges) ++graph.offsets[a], ++graph.offsets[b];
  std::partial_sum(graph.offsets.begin(), graph.offsets.end(), graph.offsets.begin());
  graph.columns.resize(2 * edges.size());
  graph.values.resize(2 * edges.size());
  for (const auto& [a, b] : edges) {
    graph.columns[--graph.offsets[a]] = b;
    graph.columns[--graph.offsets[b]] = a;
    graph.values[graph.offsets[a]] = graph.values[graph.offsets[b]] = norm(points[a] - points[b]);
  }
  return graph;
}

/// Dijkstra's algorithm, which lowers `distances` and calls `reached` with each point that it settles.
template <class Reached>
void spread(const SparseMatrix& graph, std::span<const Index> seeds, double reach,
            std::vector<double>& distances, const Reached& reached) {
  using Entry = std::pair<double, Index>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
  for (const Index seed : seeds) queue.emplace(distances[seed] = 0, seed);
  while (!queue.empty()) {
    const auto [distance, point] = queue.top();
    queue.pop();
    if (distance > distances[point]) continue;
    reached(point);
    for (Index k = graph.offsets[point]; k < graph.offsets[point + 1]; ++k) {
      const double further = distance + graph.values[k];
      if (further <= reach && further < distances[graph.columns[k]]) {
        queue.emplace(distances[graph.columns[k]] = further, graph.columns[k]);
      }
    }
  }
}

/// The surface with no long edge. Its own nodes come first.
struct Fine {
  Fine(const Surface& surface, double longest) : points(surface.positions), longest_(longest) {
    for (Index t = 0; t < surface.triangles.size(); ++t) {
      const std::size_t before = triangles.size();
      add(surface.triangles[t]);
      origin.resize(triangles.size(), t);
      for (std::size_t i = 3 * before; i < 3 * triangles.size(); ++i) {
        // Two whole triangles need their shared edge only once.
        if (triangles.size() == before + 1 && surface.neighbours[t][i % 3] < t) continue;
        edges.emplace_back(triangles[i / 3][i % 3], triangles[i / 3][(i + 1) % 3]);
      }
    }
    for (const Touch& touch : find_touches(surface, kTouching * diagonal(surface.positions))) {
      const auto [first, end] = std::ranges::equal_range(origin, touch.other);
      const auto distance = [&](Index point) { return norm(points[point] - points[touch.node]); };
      Index nearest = surface.triangles[touch.other][0];
      for (auto part = first; part != end; ++part) {
        nearest = std::ranges::min(nearest, std::ranges::min(triangles[part - origin.begin()], {}, distance),
                                   {}, distance);
      }
      edges.emplace_back(touch.node, nearest);
    }
  }

  std::vector<Vec3> points;
  std::vector<Triangle> triangles;
  std::vector<Index> origin;
  Edges edges;

 private:
  void add(Triangle t) {
    const auto length = [&](int k) { return norm(points[t[k]] - points[t[(k + 1) % 3]]); };
    std::ranges::rotate(t, t.begin() + std::ranges::max({0, 1, 2}, {}, length));
    if (length(0) <= longest_) return triangles.push_back(t);
    const auto [entry, added] = middles_.try_emplace(std::minmax(t[0], t[1]), points.size());
    if (added) points.push_back(0.5 * (points[t[0]] + points[t[1]]));
    add({t[0], entry->second, t[2]});
    add({entry->second, t[1], t[2]});
  }

  double longest_;
  std::map<std::pair<Index, Index>, Index> middles_;
};

/// Each point's patch, and their number. Specks that touch nothing take the patch nearest to them.
std::pair<std::vector<Index>, Index> grow_patches(const Fine& fine, const SparseMatrix& graph,
                                                  double radius) {
  DisjointSets sets(fine.points.size());
  for (const auto& [a, b] : fine.edges) sets.join(a, b);
  std::vector<double> areas(fine.points.size());
  for (const Triangle& t : fine.triangles) areas[sets.find(t[0])] += corners_of(fine.points, t).area();
  const double speck = std::min(0.25 * radius * radius, std::ranges::max(areas));

  // From the outside inwards, which does not depend on the numbering and gives each tip a seed.
  const Vec3 centre = centroid(fine.points);
  std::vector<std::pair<double, Index>> order;
  for (Index p = 0; p < fine.points.size(); ++p) {
    if (areas[sets.find(p)] >= speck) order.emplace_back(-norm(fine.points[p] - centre), p);
  }
  std::ranges::sort(order);
  std::vector<double> distances(fine.points.size(), Bounds::kFar);
  std::vector<Index> patch_of(fine.points.size(), kNoIndex);
  std::vector<Vec3> seeds;
  for (const auto& [remoteness, point] : order) {
    if (patch_of[point] != kNoIndex) continue;
    spread(graph, {&point, 1}, radius, distances,
           [&](Index reached) { patch_of[reached] = static_cast<Index>(seeds.size()); });
    seeds.push_back(fine.points[point]);
  }
  const PointIndex index(seeds);
  for (Index p = 0; p < patch_of.size(); ++p) {
    if (patch_of[p] == kNoIndex) patch_of[p] = index.nearest(fine.points[p]);
  }
  return {std::move(patch_of), static_cast<Index>(seeds.size())};
}

/// Adds the shortest edges that make one graph of all the points (Prim).
void bridge(Edges& edges, std::span<const Vec3> points) {
  DisjointSets sets(points.size());
  for (const auto& [a, b] : edges) sets.join(a, b);
  const std::vector<Index> island = sets.representatives();
  std::vector<Index> outside(points.size());
  std::iota(outside.begin(), outside.end(), Index{0});
  std::vector<std::pair<double, Index>> nearest(points.size(), {Bounds::kFar, kNoIndex});
  for (Index next = 0;;) {
    const auto joined = std::ranges::partition(outside, [&](Index p) { return island[p] != island[next]; });
    if (joined.size() == outside.size()) return;
    for (const Index inside : joined) {
      for (auto p = outside.begin(); p != joined.begin(); ++p) {
        nearest[*p] = std::min(nearest[*p], {norm(points[*p] - points[inside]), inside});
      }
    }
    outside.erase(joined.begin(), joined.end());
    next = std::ranges::min(outside, {}, [&](Index p) { return nearest[p]; });
    edges.emplace_back(nearest[next].second, next);
  }
}

}  // namespace

PatchGraph::PatchGraph(const Surface& surface, std::size_t count, std::span<const double> weights) {
  double area = 0;
  double edges = 0;
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    area += surface.corners(t).area();
    edges += surface.corners(t).longest_edge();
  }
  spacing = std::sqrt(area / static_cast<double>(count));
  // The second bound keeps a mesh of slivers from being split without end.
  const Fine fine(surface, std::max(0.6 * spacing,
                                    edges / static_cast<double>(2 * surface.triangles.size() + 50 * count)));
  const SparseMatrix fine_graph = graph_of(fine.edges, fine.points);
  Index patches = 0;
  for (;; spacing *= 1.5) {
    std::tie(patch_of, patches) = grow_patches(fine, fine_graph, 0.9 * spacing);
    if (patches <= 3 * count) break;
  }

  centres.resize(patches);
  normals.resize(patches);
  areas.resize(patches);
  for (std::size_t i = 0; i < 3 * fine.triangles.size(); ++i) {
    const Corners corners = corners_of(fine.points, fine.triangles[i / 3]);
    const Index point = fine.triangles[i / 3][i % 3];
    const Part part{fine.origin[i / 3], patch_of[point], corners.area() / 3};
    // A patch that does not count at all still has a place.
    const double weight = part.area * (weights.empty() ? 1 : std::max(weights[part.triangle], 1e-3));
    centres[part.patch] += weight * fine.points[point];
    normals[part.patch] += weight * corners.normal();
    areas[part.patch] += weight;
    if (parts.empty() || parts.back().triangle != part.triangle || parts.back().patch != part.patch) {
      parts.push_back(part);
    } else {
      parts.back().area += part.area;
    }
  }
  const double total = std::reduce(areas.begin(), areas.end());
  for (Index p = 0; p < patches; ++p) {
    centres[p] = centres[p] / areas[p];
    normals[p] = normals[p] / areas[p];
    areas[p] /= total;
  }

  Edges borders;
  for (const auto& [a, b] : fine.edges) {
    if (patch_of[a] != patch_of[b]) borders.emplace_back(std::minmax(patch_of[a], patch_of[b]));
  }
  std::ranges::sort(borders);
  borders.erase(std::unique(borders.begin(), borders.end()), borders.end());
  bridge(borders, centres);
  graph = graph_of(borders, centres);
  patch_of.resize(surface.positions.size());
}

std::vector<double> PatchGraph::distances_from(std::span<const Index> patches, double reach) const {
  std::vector<double> distances(size(), Bounds::kFar);
  spread(graph, patches, reach, distances, [](Index /*patch*/) {});
  return distances;
}

void PatchGraph::transform(const Similarity& map) {
  for (Vec3& centre : centres) centre = map(centre);
  for (Vec3& normal : normals) normal = map.rotation * normal;
  for (double& length : graph.values) length *= map.scale;
  spacing *= map.scale;
}

}  // namespace pliant
