// Gives every vertex of the target a row of u: its node's, or a follower's.

#include <algorithm>
#include <optional>

#include "mesh/triangle_index.hpp"
#include "rigidity/gradient.hpp"
#include "rigidity/placed_triangles.hpp"
#include "rigidity/placement.hpp"

namespace pliant::rigidity {
namespace {

constexpr std::size_t kCarrierSamples = 256;
/// One loose piece carries another only if it is this much larger: an upper tooth does not carry a lower.
constexpr double kCarrierArea = 4;

/// Three solved nodes, whose first gives a follower its position and whose triangle gives its rotation.
struct Carrier {
  Triangle nodes{};
  /// Whether the source drives the surface there.
  bool driven = false;
};

class Carriers {
 public:
  explicit Carriers(const Model& model)
      : model_(model), surface_(model.surface), at_node_(surface_.positions.size()) {
    std::vector<std::vector<Index>> loose(surface_.piece_count);
    std::vector<std::pair<double, Index>> by_area(surface_.piece_count);
    for (Index t = 0; t < surface_.triangles.size(); ++t) {
      if (model.solved(t)) {
        solved_.push_back(t);
        for (const Index node : surface_.triangles[t]) at_node_[node] = t;
      } else {
        const Index piece = surface_.piece_of_triangle(t);
        loose[piece].push_back(t);
        by_area[piece] = {by_area[piece].first + surface_.corners(t).area(), piece};
      }
    }
    std::sort(by_area.rbegin(), by_area.rend());
    of_piece_.resize(surface_.piece_count);
    PlacedTriangles carried(surface_);
    auto larger = by_area.begin();
    for (const auto& [area, piece] : by_area) {
      if (area == 0) break;
      for (; larger->first > kCarrierArea * area; ++larger) carried.add(std::move(loose[larger->second]));
      of_piece_[piece] = carrier_for(loose[piece], carried);
    }
  }

  Carrier of(Index vertex, const Vec3& position) {
    const Index node = surface_.node_of[vertex];
    if (node == kNoIndex) return on(solved_[index().nearest(position).triangle], position);
    const Index piece = surface_.piece_of[node];
    return model_.piece_solved[piece] != 0 ? on(at_node_[node], position) : of_piece_[piece];
  }

 private:
  const TriangleIndex& index() {
    if (!index_) {
      std::vector<Triangle> triangles;
      for (const Index t : solved_) triangles.push_back(surface_.triangles[t]);
      index_.emplace(surface_.positions, triangles);
    }
    return *index_;
  }

  /// The triangle, starting at its node nearest to `position`.
  [[nodiscard]] Carrier on(Index t, const Vec3& position) const {
    Triangle nodes = surface_.triangles[t];
    const auto closer = [&](Index a, Index b) {
      return norm(surface_.positions[a] - position) < norm(surface_.positions[b] - position);
    };
    std::rotate(nodes.begin(), std::min_element(nodes.begin(), nodes.end(), closer), nodes.end());
    return {nodes, model_.driven(t)};
  }

  /// A loose piece goes with a larger one if that is nearer than the solved surface: teeth stay in their
  /// gums.
  Carrier carrier_for(std::span<const Index> piece, const PlacedTriangles& carried) {
    std::vector<std::pair<double, Index>> solved;
    std::vector<std::pair<double, Index>> loose;
    const std::size_t samples = std::min(kCarrierSamples, piece.size());
    for (std::size_t i = 0; i < samples; ++i) {
      const Vec3 point = surface_.corners(piece[i * piece.size() / samples]).centre();
      const TriangleIndex::Hit hit = index().nearest(point);
      solved.emplace_back(hit.distance, solved_[hit.triangle]);
      loose.push_back(carried.nearest(point));
    }
    std::sort(solved.begin(), solved.end());
    std::sort(loose.begin(), loose.end());
    const std::size_t near = samples / 4;
    return loose[near] < solved[near] ? of_piece_[surface_.piece_of_triangle(loose[near].second)]
                                      : spanning(solved);
  }

  /// A wide triangle across the nearer half of these triangles, which turns more steadily than a small one.
  [[nodiscard]] Carrier spanning(std::span<const std::pair<double, Index>> near) const {
    const Index nearest = near[0].second;
    std::vector<Index> nodes;
    for (const auto& [distance, t] : near.first((near.size() + 1) / 2)) {
      if (surface_.piece_of_triangle(t) != surface_.piece_of_triangle(nearest)) continue;
      nodes.insert(nodes.end(), surface_.triangles[t].begin(), surface_.triangles[t].end());
    }
    const auto best = [&](auto score) {
      return *std::max_element(nodes.begin(), nodes.end(),
                               [&](Index a, Index b) { return score(a) < score(b); });
    };
    const std::vector<Vec3>& p = surface_.positions;
    const Index a = nodes[0];
    const Index b = best([&](Index n) { return norm(p[n] - p[a]); });
    const Index c = best([&](Index n) { return Corners{p[a], p[b], p[n]}.area(); });
    const Corners wide{p[a], p[b], p[c]};
    const bool stout = wide.area() > 0.05 * wide.longest_edge() * wide.longest_edge();
    return {stout ? Triangle{a, b, c} : surface_.triangles[nearest], false};
  }

  const Model& model_;
  const Surface& surface_;
  std::vector<Index> solved_;
  std::vector<Index> at_node_;
  std::vector<Carrier> of_piece_;
  std::optional<TriangleIndex> index_;
};

}  // namespace

void compile_outputs(const Model& model, std::span<const Index> row_of, std::span<const Index> placed_as,
                     kernels::TargetTables& tables) {
  const Surface& surface = model.surface;
  Carriers carriers(model);
  for (Index v = 0; v < tables.rest.size(); ++v) {
    const Index node = surface.node_of[v];
    if (node != kNoIndex && row_of[node] != kNoIndex &&
        (!model.same_vertices || surface.vertex_of[node] == v)) {
      tables.outputs.push_back({row_of[node], placed_as[surface.piece_of[node]]});
      continue;
    }
    const Vec3 position = model.from_target(tables.rest[v]);
    const auto [nodes, driven] = carriers.of(v, position);
    kernels::Follower follower{.frame = rest_triangle({row_of[nodes[0]], row_of[nodes[1]], row_of[nodes[2]]},
                                                      corners_of(surface.positions, nodes)),
                               .anchor = row_of[nodes[0]],
                               .offset = position - surface.positions[nodes[0]]};
    if (model.same_vertices && driven) {
      // The source has this vertex too, so only the difference between the two offsets is left to turn.
      follower.source = v;
      follower.source_anchor = surface.vertex_of[nodes[0]];
      follower.gain = model.gain();
      const std::vector<Vec3>& rest = model.source.rest;
      follower.offset -= model.from_source(rest[v]) - model.from_source(rest[follower.source_anchor]);
    }
    tables.outputs.push_back({tables.row_count(), placed_as[surface.piece_of[nodes[0]]]});
    tables.followers.push_back(follower);
  }
}

}  // namespace pliant::rigidity
