// Gives every vertex of the target a row of u: its node's, or a follower's.

#include <algorithm>
#include <map>
#include <optional>

#include "core/point_index.hpp"
#include "cpu/threads.hpp"
#include "mesh/triangle_index.hpp"
#include "rigidity/gradient.hpp"
#include "rigidity/placed_triangles.hpp"
#include "rigidity/placement.hpp"

namespace pliant::rigidity {
namespace {

constexpr std::size_t kCarrierSamples = 256;
/// One loose piece carries another only if it is this much larger, so that like pieces do not carry each
/// other.
constexpr double kCarrierArea = 4;

/// As a share of the diagonal.
constexpr double kSmallPiece = 0.15;
/// A `roundness` below which a piece has no inside.
constexpr double kSheet = 0.03;
/// As a share of the piece's size.
constexpr double kRootReach = 0.03;

/// What a follower takes from the solved surface.
struct Carrier {
  /// Three nodes, whose triangle gives the rotation.
  Triangle frame{};
  /// The node that gives the translation.
  Index anchor = 0;
  /// The point that it turns about: the anchor, unless `piece` corrects that to a mean over many nodes.
  Vec3 origin{};
  /// Index into `TargetTables::pieces`.
  Index piece = 0;
  /// Whether the source drives the surface there.
  bool driven = false;
};

class Carriers {
 public:
  Carriers(const Model& model, std::span<const Index> row_of, std::span<const Index> placed_as,
           kernels::TargetTables& tables)
      : model_(model),
        row_of_(row_of),
        placed_as_(placed_as),
        tables_(tables),
        surface_(model.surface),
        at_node_(surface_.positions.size()),
        root_of_(at_node_.size(), kNoIndex) {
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
    if (node != kNoIndex) {
      const Index piece = surface_.piece_of[node];
      if (model_.piece_solved[piece] != 0) return on(at_node_[node], position);
      // A rooted sheet turns as one, since the small triangles at its roots each turn their own way.
      if (const std::optional<Carrier>& whole = of_piece_[piece]) {
        return root_of_[node] == kNoIndex ? *whole : anchored(whole->frame, root_of_[node]);
      }
    }
    return on(solved_[index().nearest(position).triangle], position);
  }

 private:
  const TriangleIndex& index() {
    if (!index_) {
      std::vector<Triangle> triangles;
      triangles.reserve(solved_.size());
      for (const Index t : solved_) triangles.push_back(surface_.triangles[t]);
      index_.emplace(surface_.positions, triangles);
    }
    return *index_;
  }

  [[nodiscard]] Carrier anchored(const Triangle& frame, Index anchor, bool driven = false) const {
    return {frame, anchor, surface_.positions[anchor], placed_as_[surface_.piece_of[anchor]], driven};
  }

  /// The triangle, starting at its node nearest to `position`.
  [[nodiscard]] Carrier on(Index t, const Vec3& position) const {
    Triangle nodes = surface_.triangles[t];
    const auto closer = [&](Index a, Index b) {
      return norm(surface_.positions[a] - position) < norm(surface_.positions[b] - position);
    };
    std::rotate(nodes.begin(), std::min_element(nodes.begin(), nodes.end(), closer), nodes.end());
    return anchored(nodes, nodes[0], model_.driven(t));
  }

  /// A thin sheet goes with the surface that it grows from, and not with what its tip lies near. Its nodes
  /// within `reach` of the surface are its roots, and each node follows the surface at the nearest root.
  /// Returns false if it has none.
  bool root(std::span<const Index> piece, double reach) {
    std::vector<Index> nodes;
    for (const Index t : piece) {
      nodes.insert(nodes.end(), surface_.triangles[t].begin(), surface_.triangles[t].end());
    }
    std::sort(nodes.begin(), nodes.end());
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    std::vector<Vec3> roots;
    std::vector<Index> anchors;
    for (const Index node : nodes) {
      const TriangleIndex::Hit hit = index().nearest(surface_.positions[node], reach);
      if (!hit) continue;
      roots.push_back(surface_.positions[node]);
      anchors.push_back(on(solved_[hit.triangle], hit.point).anchor);
    }
    if (roots.empty()) return false;
    const PointIndex by_root(std::move(roots));
    for (const Index node : nodes) root_of_[node] = anchors[by_root.nearest(surface_.positions[node])];
    return true;
  }

  /// Whether most of the piece lies on the sphere that fills its box.
  [[nodiscard]] bool is_ball(std::span<const Index> piece, const Bounds& bounds) const {
    const double radius = bounds.diagonal() / std::sqrt(12.0);
    double balance = 0;
    for (const Index t : piece) {
      const Corners corners = surface_.corners(t);
      const bool on_sphere = std::abs(norm(corners.centre() - bounds.centre()) - radius) < 0.15 * radius;
      balance += corners.area() * (on_sphere ? 1 : -4);
    }
    return balance > 0;
  }

  /// A loose piece goes with a larger one if that is nearer than the solved surface, so that a part stays in
  /// its mount.
  std::optional<Carrier> carrier_for(std::span<const Index> piece, const PlacedTriangles& carried) {
    const std::size_t samples = std::min(kCarrierSamples, piece.size());
    std::vector<std::pair<double, Index>> solved(samples);
    std::vector<std::pair<double, Index>> loose(samples);
    kernels::cpu::in_runs(samples, kCarrierSamples / 8,
                          [&, &surface = index()](std::size_t first, std::size_t end) {
                            for (std::size_t i = first; i < end; ++i) {
                              const Vec3 point = surface_.corners(piece[i * piece.size() / samples]).centre();
                              const TriangleIndex::Hit hit = surface.nearest(point);
                              solved[i] = {hit.distance, solved_[hit.triangle]};
                              loose[i] = carried.nearest(point);
                            }
                          });
    std::sort(solved.begin(), solved.end());
    std::sort(loose.begin(), loose.end());
    Bounds bounds;
    for (const Index t : piece) bounds.add(surface_.corners(t).centre());
    const double size = bounds.diagonal();
    // A large piece that hugs the surface, as clothing does, bends with it.
    if (size > kSmallPiece && solved[samples * 9 / 10].first < 0.05 * size) return {};

    const bool ball = size <= kSmallPiece && is_ball(piece, bounds);
    if (size <= kSmallPiece && !ball && std::abs(roundness(surface_, piece)) < kSheet &&
        root(piece, kRootReach * size)) {
      return spanning(solved);
    }

    const std::size_t near = samples / 4;
    if (loose[near] < solved[near]) return of_piece_[surface_.piece_of_triangle(loose[near].second)];
    return ball ? around_ball(bounds, solved[0].second) : spanning(solved);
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
    return anchored(stout ? Triangle{a, b, c} : surface_.triangles[nearest], a);
  }

  /// A surface may slide over a ball without moving it. So a ball goes by the mean motion of a wide patch
  /// around it, which takes a piece of its own in the tables.
  Carrier around_ball(const Bounds& ball, Index nearest) {
    std::vector<std::pair<double, Index>> patch;
    for (const Index t : solved_) {
      const double distance = norm(surface_.positions[surface_.triangles[t][0]] - ball.centre());
      const bool same_piece = surface_.piece_of_triangle(t) == surface_.piece_of_triangle(nearest);
      if (t == nearest || (same_piece && distance < ball.diagonal())) patch.emplace_back(-distance, t);
    }
    std::sort(patch.begin(), patch.end());
    patch.resize((patch.size() + 1) / 2);
    Carrier carrier = spanning(patch);

    std::map<Index, double> weights;
    double area = 0;
    for (const auto& [distance, t] : patch) area += surface_.corners(t).area();
    for (const auto& [distance, t] : patch) {
      weights[surface_.triangles[t][0]] += surface_.corners(t).area() / area;
    }
    weights[carrier.anchor] -= 1;
    const Index row = tables_.from_target.row_count();
    for (const auto& [node, weight] : weights) {
      carrier.origin += weight * surface_.positions[node];
      tables_.from_target.columns.push_back(row_of_[node]);
      tables_.from_target.values.push_back(weight);
    }
    for (kernels::SparseMatrix* matrix : {&tables_.from_source, &tables_.from_target}) {
      matrix->offsets.push_back(static_cast<Index>(matrix->columns.size()));
    }
    tables_.pieces.push_back({row, row + 1, carrier.piece, tables_.pieces[carrier.piece].held});
    carrier.piece = static_cast<Index>(tables_.pieces.size() - 1);
    return carrier;
  }

  const Model& model_;
  std::span<const Index> row_of_;
  std::span<const Index> placed_as_;
  kernels::TargetTables& tables_;
  const Surface& surface_;
  std::vector<Index> solved_;
  /// For a solved node, one of its triangles; for a node of a rooted sheet, the solved node at its root.
  std::vector<Index> at_node_;
  std::vector<Index> root_of_;
  /// Nothing for a piece whose vertices each follow the triangle nearest to them.
  std::vector<std::optional<Carrier>> of_piece_;
  std::optional<TriangleIndex> index_;
};

}  // namespace

void compile_outputs(const Model& model, std::span<const Index> row_of, std::span<const Index> placed_as,
                     kernels::TargetTables& tables) {
  const Surface& surface = model.surface;
  std::optional<Carriers> carriers;
  tables.outputs.reserve(tables.rest.size());
  for (Index v = 0; v < tables.rest.size(); ++v) {
    const Index node = surface.node_of[v];
    if (node != kNoIndex && row_of[node] != kNoIndex &&
        (!model.same_vertices || surface.vertex_of[node] == v)) {
      tables.outputs.push_back({row_of[node], placed_as[surface.piece_of[node]]});
      continue;
    }
    const Vec3 position = model.from_target(tables.rest[v]);
    if (!carriers) carriers.emplace(model, row_of, placed_as, tables);
    const auto [nodes, anchor, origin, piece, driven] = carriers->of(v, position);
    kernels::Follower follower{.frame = rest_triangle({row_of[nodes[0]], row_of[nodes[1]], row_of[nodes[2]]},
                                                      corners_of(surface.positions, nodes)),
                               .anchor = row_of[anchor],
                               .offset = position - origin};
    if (model.same_vertices && driven) {
      // The source has this vertex too, so only the difference between the two offsets is left to turn.
      follower.source = v;
      follower.source_anchor = surface.vertex_of[anchor];
      follower.gain = model.gain();
      const std::vector<Vec3>& rest = model.source.rest;
      follower.offset -= model.from_source(rest[v]) - model.from_source(rest[follower.source_anchor]);
    }
    tables.outputs.push_back({tables.row_count(), piece});
    tables.followers.push_back(follower);
  }
}

}  // namespace pliant::rigidity
