// Places each connected piece.
//
// The source predicts how a matched triangle's centre moves: as its source triangles' centres do, plus their
// gradient applied to the offset between the two. The solve departs from that prediction by a smooth *drift*.
// A piece with handles needs no placing. The first other piece is moved so that its mean drift is zero, and a
// later one so that its mean drift is that of the placed surface next to it: eyes stay in their sockets.

#include <algorithm>
#include <numeric>

#include "core/point_index.hpp"
#include "core/sparse_builder.hpp"
#include "rigidity/placement.hpp"

namespace pliant::rigidity {
namespace {

constexpr std::size_t kTrianglesPerRow = 32;
constexpr std::size_t kHostSamples = 32;
/// A piece further than this from every placed one is a separate object.
constexpr double kHostReach = 0.1;

/// The driven triangles placed so far, in a few k-d trees of falling size (Bentley and Saxe 1980).
class PlacedTriangles {
 public:
  explicit PlacedTriangles(const Surface& surface) : surface_(surface) {}

  void add(std::vector<Index> triangles) {
    if (triangles.empty()) return;
    for (; !trees_.empty() && trees_.back().first.size() <= 2 * triangles.size(); trees_.pop_back()) {
      triangles.insert(triangles.end(), trees_.back().first.begin(), trees_.back().first.end());
    }
    std::vector<Vec3> centres;
    centres.reserve(triangles.size());
    for (const Index t : triangles) centres.push_back(surface_.corners(t).centre());
    trees_.emplace_back(std::move(triangles), PointIndex(std::move(centres)));
  }

  /// The distance to the nearest one, and its index.
  [[nodiscard]] std::pair<double, Index> nearest(const Vec3& point) const {
    std::pair best{Bounds::kFar, kNoIndex};
    for (const auto& [triangles, index] : trees_) {
      const Index t = triangles[index.nearest(point)];
      best = std::min(best, {norm(surface_.corners(t).closest_point(point) - point), t});
    }
    return best;
  }

 private:
  const Surface& surface_;
  std::vector<std::pair<std::vector<Index>, PointIndex>> trees_;
};

/// Writes sums of weight · (predicted − solved) motion as short rows of two matrices.
class DriftRows {
 public:
  DriftRows(const Model& model, std::span<const Index> row_of, Index node_count)
      : model_(model), row_of_(row_of), source_(model.source.field_rows()), target_(node_count) {}

  void add(Index t, double weight) {
    const Vec3 centre = model_.surface.corners(t).centre();
    for (const Index node : model_.surface.triangles[t]) target_.add(row_of_[node], -weight / 3);
    for (const Match& match : model_.matches_of(t)) {
      const Vec3 offset =
          centre - model_.from_source(corners_of(model_.source.rest, match.vertices).centre());
      const Vec3 c = weight * model_.coefficients(match, offset);
      const double mean = weight * match.share * model_.gain() / 3;
      source_.add(match.vertices[0], mean - c.x - c.y);
      source_.add(match.vertices[1], mean + c.x);
      source_.add(match.vertices[2], mean + c.y);
      source_.add(static_cast<Index>(model_.source.rest.size()) + match.face, c.z);
    }
    if (++pending_ == kTrianglesPerRow) end_row();
  }

  /// Closes the open row, and returns the number of rows.
  Index end_row() {
    if (std::exchange(pending_, 0) == 0) return rows_;
    source_.end_row();
    target_.end_row();
    return ++rows_;
  }

  void finish(kernels::TargetTables& tables) && {
    tables.from_source = std::move(source_).finish();
    tables.from_target = std::move(target_).finish();
  }

 private:
  const Model& model_;
  std::span<const Index> row_of_;
  SparseBuilder source_;
  SparseBuilder target_;
  std::size_t pending_ = 0;
  Index rows_ = 0;
};

/// The placed triangles nearest to `triangles`, all of one piece; none if they are out of reach.
std::vector<Index> find_hosts(const Surface& surface, const PlacedTriangles& placed,
                              std::span<const Index> triangles) {
  std::vector<std::pair<double, Index>> found;
  const std::size_t samples = std::min(kHostSamples, triangles.size());
  for (std::size_t i = 0; i < samples; ++i) {
    found.push_back(placed.nearest(surface.corners(triangles[i * triangles.size() / samples]).centre()));
  }
  std::sort(found.begin(), found.end());
  std::vector<Index> hosts;
  for (const auto& [distance, t] : found) {
    if (distance > kHostReach) break;
    if (surface.piece_of_triangle(t) == surface.piece_of_triangle(found[0].second)) hosts.push_back(t);
  }
  return hosts;
}

}  // namespace

std::vector<Index> compile_pieces(const Model& model, std::span<const Index> row_of,
                                  kernels::TargetTables& tables) {
  const Surface& surface = model.surface;
  const auto weight = [&](Index t) { return surface.corners(t).area() * model.animation[t]; };
  std::vector<std::vector<Index>> driven(surface.piece_count);
  std::vector<double> weights(surface.piece_count);
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    if (!model.driven(t)) continue;
    driven[surface.piece_of_triangle(t)].push_back(t);
    weights[surface.piece_of_triangle(t)] += weight(t);
  }
  std::vector<Index> order(surface.piece_count);
  std::iota(order.begin(), order.end(), Index{0});
  std::erase_if(order, [&](Index p) { return model.piece_solved[p] == 0; });
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) {
    return std::pair(model.piece_held[a], weights[a]) > std::pair(model.piece_held[b], weights[b]);
  });

  std::vector<Index> placed_as(surface.piece_count, kNoIndex);
  PlacedTriangles placed(surface);
  DriftRows rows(model, row_of, tables.node_count);
  for (const Index p : order) {
    kernels::Piece piece{.first_row = rows.end_row(), .held = model.piece_held[p] != 0 ? 1U : 0U};
    if (piece.held == 0) {
      for (const Index t : driven[p]) rows.add(t, weight(t) / weights[p]);
      const std::vector<Index> hosts = find_hosts(surface, placed, driven[p]);
      for (const Index t : hosts) rows.add(t, -1 / static_cast<double>(hosts.size()));
      if (!hosts.empty()) {
        piece.parent = placed_as[surface.piece_of_triangle(hosts[0])];
        piece.held = tables.pieces[piece.parent].held;
      }
    }
    piece.end_row = rows.end_row();
    placed_as[p] = static_cast<Index>(tables.pieces.size());
    tables.pieces.push_back(piece);
    if (p != order.back()) placed.add(std::move(driven[p]));
  }
  std::move(rows).finish(tables);
  return placed_as;
}

}  // namespace pliant::rigidity
