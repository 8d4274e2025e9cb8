#include "mesh/weld.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "core/disjoint_sets.hpp"
#include "core/point_index.hpp"
#include "mesh/bounds.hpp"
#include "mesh/edges.hpp"
#include "mesh/triangle.hpp"

namespace pliant {
namespace {

constexpr double kLeastTolerance = 1e-6;
constexpr double kMostTolerance = 1e-4;
constexpr double kEdgeTolerance = 0.02;

/// For each boundary vertex, a label that it shares with the ones at the same place.
std::vector<Index> places(std::span<const Vec3> positions, std::span<const Index> vertices,
                          std::span<const double> tolerances) {
  std::vector<Vec3> points;
  for (const Index v : vertices) points.push_back(positions[v]);
  const std::vector<Index> equal = equal_points(points);

  std::vector<Index> distinct;
  std::vector<Vec3> distinct_points;
  for (Index i = 0; i < points.size(); ++i) {
    if (equal[i] != i) continue;
    distinct.push_back(i);
    distinct_points.push_back(points[i]);
  }
  const PointIndex index(std::move(distinct_points));
  DisjointSets sets(points.size());
  std::array<Index, 6> buffer{};
  for (const Index i : distinct) {
    for (const Index near : index.nearest(points[i], buffer)) {
      const double tolerance = std::min(tolerances[vertices[i]], tolerances[vertices[distinct[near]]]);
      if (norm(index.points()[near] - points[i]) <= tolerance) sets.join(i, distinct[near]);
    }
  }
  std::vector<Index> label(positions.size(), kNoIndex);
  for (Index i = 0; i < points.size(); ++i) label[vertices[i]] = sets.find(equal[i]);
  return label;
}

class Welder {
 public:
  Welder(std::span<const Vec3> positions, std::span<const Triangle> triangles, std::vector<EdgeUse> boundary,
         std::span<const Vec3> twin)
      : positions_(positions),
        triangles_(triangles),
        twin_(twin),
        twin_tolerance_(kMostTolerance * diagonal(twin)) {
    std::vector<Index> vertices;
    for_each_edge(std::move(boundary), [&](std::span<const EdgeUse> uses) {
      boundary_.push_back(uses[0].corner);
      vertices.insert(vertices.end(), {uses[0].low, uses[0].high});
    });
    std::sort(vertices.begin(), vertices.end());
    vertices.erase(std::unique(vertices.begin(), vertices.end()), vertices.end());
    Bounds bounds;
    for (const Triangle& t : triangles) {
      for (const Index v : t) bounds.add(positions[v]);
    }
    std::vector<double> tolerances(positions.size(), kMostTolerance * bounds.diagonal());
    const double least = kLeastTolerance * bounds.diagonal();
    for (Index e = 0; e < boundary_.size(); ++e) {
      const double tolerance =
          std::max(least, kEdgeTolerance * norm(positions[end(e, 1)] - positions[end(e, 0)]));
      for (const Index v : {end(e, 0), end(e, 1)}) tolerances[v] = std::min(tolerances[v], tolerance);
    }
    place_ = places(positions, vertices, tolerances);

    partner_.assign(boundary_.size(), kNoIndex);
    std::vector<EdgeUse> by_place;
    by_place.reserve(boundary_.size());
    for (Index e = 0; e < boundary_.size(); ++e) {
      by_place.emplace_back(place_[end(e, 0)], place_[end(e, 1)], e);
    }
    for_each_edge(std::move(by_place), [&](std::span<const EdgeUse> uses) { pair_up(uses); });
  }

  /// A slit is a boundary loop that closes on itself, as lips and eyelids do. The exception is a long cut
  /// through an otherwise closed piece, which is how a sphere or a single UV chart is unwrapped.
  [[nodiscard]] std::map<Index, std::vector<Index>> edges_of_slits() const {
    DisjointSets loops(positions_.size());
    DisjointSets pieces(positions_.size());
    for (Index e = 0; e < boundary_.size(); ++e) loops.join(end(e, 0), end(e, 1));
    for (const Triangle& t : triangles_) {
      pieces.join(t[0], t[1]);
      pieces.join(t[0], t[2]);
    }
    std::vector<char> not_slit(positions_.size());
    std::vector<char> open_piece(positions_.size());
    for (Index e = 0; e < boundary_.size(); ++e) {
      if (partner_[e] == kNoIndex) open_piece[pieces.find(end(e, 0))] = 1;
      const Index loop = loops.find(end(e, 0));
      if (partner_[e] == kNoIndex || loops.find(end(partner_[e], 0)) != loop) not_slit[loop] = 1;
    }
    std::map<Index, Bounds> slits;
    std::map<Index, Bounds> around;
    for (Index e = 0; e < boundary_.size(); ++e) {
      if (not_slit[loops.find(end(e, 0))] != 0) continue;
      slits[loops.find(end(e, 0))].add(positions_[end(e, 0)]);
      around.try_emplace(pieces.find(end(e, 0)));
    }
    for (Index v = 0; v < positions_.size() && !around.empty(); ++v) {
      if (const auto piece = around.find(pieces.find(v)); piece != around.end()) {
        piece->second.add(positions_[v]);
      }
    }
    std::erase_if(slits, [&](const auto& slit) {
      const Index piece = pieces.find(slit.first);
      return open_piece[piece] == 0 && slit.second.diagonal() > 0.5 * around[piece].diagonal();
    });
    std::map<Index, std::vector<Index>> edges;
    for (Index e = 0; e < boundary_.size(); ++e) {
      if (const Index loop = loops.find(end(e, 0)); slits.contains(loop)) edges[loop].push_back(e);
    }
    return edges;
  }

  void keep_lips_open(const SeamHints& hints, Welding& welding) {
    for (const auto& [loop, edges] : edges_of_slits()) {
      Bounds bounds;
      for (const Index e : edges) bounds.add(positions_[end(e, 0)]);
      if (hints.is_lips && std::ranges::none_of(edges, [&](Index e) { return is_kept_apart(e, hints); }) &&
          !hints.is_lips(bounds.centre())) {
        continue;
      }
      for (const Index e : edges) {
        welding.across_slits.push_back(
            {end(e, 0), opposite(end(e, 0), partner_[e]), opposite(end(e, 1), partner_[e])});
      }
      for (const Index e : edges) partner_[e] = kNoIndex;
      ++welding.slits;
    }
  }

  /// Returns the number of slits that the parted edges make up.
  std::size_t part(const SeamHints& hints) {
    DisjointSets slits(positions_.size());
    std::vector<Index> parted;
    for (Index e = 0; e < boundary_.size(); ++e) {
      const Index other = partner_[e];
      if (other == kNoIndex || other < e || !is_kept_apart(e, hints)) continue;
      partner_[e] = partner_[other] = kNoIndex;
      slits.join(place_[end(e, 0)], place_[end(e, 1)]);
      parted.push_back(place_[end(e, 0)]);
    }
    std::set<Index> distinct;
    for (const Index place : parted) distinct.insert(slits.find(place));
    return distinct.size();
  }

  void join(DisjointSets& sets) const {
    for (Index e = 0; e < boundary_.size(); ++e) {
      if (partner_[e] == kNoIndex) continue;
      for (Index k = 0; k < 2; ++k) sets.join(end(e, k), opposite(end(e, k), partner_[e]));
    }
  }

 private:
  /// Vertex k of the edge's triangle, counted from where the edge starts.
  [[nodiscard]] Index end(Index edge, Index k) const {
    return triangles_[boundary_[edge] / 3][(boundary_[edge] + k) % 3];
  }

  [[nodiscard]] bool is_kept_apart(Index edge, const SeamHints& hints) const {
    return hints.keep_apart &&
           hints.keep_apart(boundary_[edge] / 3, boundary_[partner_[edge]] / 3,
                            normalized(positions_[end(edge, 1)] - positions_[end(edge, 0)]));
  }

  /// The end of `edge` that lies on `vertex`.
  [[nodiscard]] Index opposite(Index vertex, Index edge) const {
    return end(edge, place_[end(edge, 0)] == place_[vertex] ? 0 : 1);
  }

  /// From the edge into its triangle.
  [[nodiscard]] Vec3 inward(Index edge) const {
    const Corners t = corners_of(positions_, {end(edge, 0), end(edge, 1), end(edge, 2)});
    return normalized(cross(t.normal(), t.b - t.a));
  }

  [[nodiscard]] bool twins_coincide(Index a, Index b) const {
    const auto close = [&](Index v) { return norm(twin_[v] - twin_[opposite(v, b)]) <= twin_tolerance_; };
    return twin_.empty() || (close(end(a, 0)) && close(end(a, 1)));
  }

  /// Where more than two edges meet, the pairs that continue each other most smoothly are joined.
  void pair_up(std::span<const EdgeUse> uses) {
    uses = uses.first(std::min<std::size_t>(uses.size(), 16));
    std::vector<std::tuple<double, Index, Index>> candidates;
    for (std::size_t i = 0; i < uses.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        const Index a = uses[i].corner;
        const Index b = uses[j].corner;
        if (twins_coincide(a, b)) candidates.emplace_back(dot(inward(a), inward(b)), a, b);
      }
    }
    std::sort(candidates.begin(), candidates.end());
    for (const auto& [fold, a, b] : candidates) {
      if (partner_[a] != kNoIndex || partner_[b] != kNoIndex) continue;
      partner_[a] = b;
      partner_[b] = a;
    }
  }

  std::span<const Vec3> positions_;
  std::span<const Triangle> triangles_;
  std::span<const Vec3> twin_;
  double twin_tolerance_;
  /// The corner that each boundary edge leaves from.
  std::vector<Index> boundary_;
  std::vector<Index> place_;
  std::vector<Index> partner_;
};

}  // namespace

std::vector<Index> equal_points(std::span<const Vec3> points) {
  std::vector<Index> order(points.size());
  std::iota(order.begin(), order.end(), Index{0});
  std::sort(order.begin(), order.end(), [&](Index a, Index b) {
    return std::tie(points[a].x, points[a].y, points[a].z, a) <
           std::tie(points[b].x, points[b].y, points[b].z, b);
  });
  std::vector<Index> first(points.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    first[order[i]] = i > 0 && points[order[i]] == points[order[i - 1]] ? first[order[i - 1]] : order[i];
  }
  return first;
}

Welding weld_seams(std::span<const Vec3> positions, std::span<const Triangle> triangles,
                   std::span<const Index> rings, Weld mode, const SeamHints& hints) {
  Welding welding;
  DisjointSets sets(positions.size());
  std::vector<EdgeUse> boundary;
  for (Index corner = 0; mode != Weld::kNone && corner < rings.size(); ++corner) {
    if (rings[corner] != corner) continue;
    boundary.emplace_back(triangles[corner / 3][corner % 3], triangles[corner / 3][(corner + 1) % 3], corner);
  }
  if (!boundary.empty()) {
    Welder welder(positions, triangles, std::move(boundary), hints.twin);
    if (mode == Weld::kAuto) {
      welder.keep_lips_open(hints, welding);
      welding.slits += welder.part(hints);
    }
    welder.join(sets);
  }
  welding.representative = sets.representatives();
  return welding;
}

}  // namespace pliant
