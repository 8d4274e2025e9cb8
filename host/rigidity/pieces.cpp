// Places each connected piece.
//
// The source predicts how a matched triangle's centre moves: as its source triangles' centres do, plus their
// gradient applied to the offset between the two. The solve departs from that prediction by a smooth *drift*.
// A piece with handles needs no placing. The first other piece is moved so that its mean drift is zero, and a
// later one so that its mean drift is that of the placed surface next to it, which keeps it in its mount.

#include <algorithm>
#include <numeric>

#include "linear/sparse_builder.hpp"
#include "rigidity/placed_triangles.hpp"
#include "rigidity/placement.hpp"

namespace pliant::rigidity {
namespace {

constexpr std::size_t kRowEntries = 64;
constexpr std::size_t kPieceSamples = 32;
constexpr std::size_t kHostCandidates = 8192;
constexpr std::size_t kHostSamples = 256;
/// A piece further than this from every placed one is a separate object.
constexpr double kHostReach = 0.1;

/// Writes sums of weight · (predicted − solved) motion as short rows of two matrices.
class DriftRows {
 public:
  DriftRows(const Model& model, std::span<const Index> row_of, Index node_count)
      : model_(model), row_of_(row_of), source_(model.source.field_rows()), target_(node_count) {}

  /// How far a triangle lies from one of its source faces.
  [[nodiscard]] Vec3 offset_of(Index t, const Match& match) const {
    return model_.surface.corners(t).centre() -
           model_.from_source(corners_of(model_.source.rest, match.vertices).centre());
  }

  /// `common` is left out of every offset. In a difference of two drifts it would cancel under a rigid
  /// motion, and only add noise where the surface stretches.
  void add(Index t, double weight, const Vec3& common) {
    for (const Index node : model_.surface.triangles[t]) target_.add(row_of_[node], -weight / 3);
    for (const Match& match : model_.matches_of(t)) {
      add_source(match, weight * model_.coefficients(match, offset_of(t, match) - common),
                 weight * match.share * model_.gain() / 3);
    }
    pending_ = true;
  }

  /// The derivative of `add` by `common`, along an axis. It stays in the open row.
  void add_slope(Index t, double weight, const Vec3& axis) {
    for (const Match& match : model_.matches_of(t)) {
      add_source(match, -weight * model_.coefficients(match, axis), 0);
    }
    pending_ = true;
  }

  [[nodiscard]] Vec3 mean_offset(Index t) const {
    Vec3 sum;
    for (const Match& match : model_.matches_of(t)) sum += match.share * offset_of(t, match);
    return sum;
  }

  /// Closes the open sum as rows of up to `most` entries, and returns the number of rows so far.
  Index end_rows(std::size_t most = kNoIndex) {
    if (std::exchange(pending_, false)) {
      const std::size_t rows = (std::max(source_.open_entries(), target_.open_entries()) + most - 1) / most;
      source_.end_rows(std::max<std::size_t>(rows, 1));
      target_.end_rows(std::max<std::size_t>(rows, 1));
    }
    return source_.row_count();
  }

  template <class Tables>
  void finish(Tables& tables) && {
    tables.from_source = std::move(source_).finish();
    tables.from_target = std::move(target_).finish();
  }

 private:
  void add_source(const Match& match, const Vec3& c, double mean) {
    source_.add(match.vertices[0], mean - c.x - c.y);
    source_.add(match.vertices[1], mean + c.x);
    source_.add(match.vertices[2], mean + c.y);
    source_.add(static_cast<Index>(model_.source.rest.size()) + match.face, c.z);
  }

  const Model& model_;
  std::span<const Index> row_of_;
  SparseBuilder source_;
  SparseBuilder target_;
  bool pending_ = false;
};

/// What places a piece: the mean drift of its own triangles, less that of its hosts.
struct Means {
  struct Mean {
    std::span<const Index> triangles;
    /// The sum of their weights, with the sign of the mean.
    double total = 0;
  };

  Means(const Model& its_model, const DriftRows& rows, std::span<const Index> own,
        std::span<const Index> hosts)
      : model(its_model), both{{{own}, {hosts}}} {
    for (const Index t : own) both[0].total += weight(t);
    for (const Index t : hosts) both[1].total -= weight(t);
    for (const Index t : hosts) common -= weight(t) / both[1].total * rows.mean_offset(t);
  }

  [[nodiscard]] double weight(Index t) const { return model.surface.corners(t).area() * model.animation[t]; }

  void add_to(DriftRows& rows) const {
    for (const auto& [triangles, total] : both) {
      for (const Index t : triangles) rows.add(t, weight(t) / total, common);
    }
  }

  /// A row for each term, for the gradient by the weights.
  void record(Index piece, DriftRows& rows, std::vector<Painting::Drift>& drifts) const {
    for (const Vec3& axis : {Vec3{1, 0, 0}, Vec3{0, 1, 0}, Vec3{0, 0, 1}}) {
      if (both[1].triangles.empty()) break;
      for (const auto& [triangles, total] : both) {
        for (const Index t : triangles) rows.add_slope(t, weight(t) / total, axis);
      }
      rows.end_rows();
      drifts.push_back({kNoIndex, piece, 2 * piece});
    }
    for (const auto& [triangles, total] : both) {
      for (const Index t : triangles) {
        rows.add(t, 1 / total, common);
        rows.end_rows();
        drifts.push_back({t, piece, 2 * piece + (total < 0 ? 1 : 0), weight(t) / std::abs(total),
                          total < 0 ? (common - rows.mean_offset(t)) / total : Vec3{}});
      }
    }
  }

  const Model& model;
  std::array<Mean, 2> both;
  Vec3 common;
};

/// At most `count` of the triangles, evenly spaced.
std::vector<Index> sample_of(std::span<const Index> triangles, std::size_t count) {
  std::vector<Index> sample(std::min(count, triangles.size()));
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = triangles[i * triangles.size() / sample.size()];
  return sample;
}

/// The surroundings of `piece` on the placed piece nearest to it; none if that is out of reach. They are as
/// wide again as the piece, so that it does not go only by the surface that slides over it.
std::vector<Index> find_hosts(const Surface& surface, const PlacedTriangles& placed,
                              std::span<const Index> piece, const std::vector<std::vector<Index>>& driven) {
  std::pair nearest{Bounds::kFar, kNoIndex};
  Bounds bounds;
  for (const Index t : sample_of(piece, kPieceSamples)) {
    const Corners corners = surface.corners(t);
    bounds.add(std::array{corners.a, corners.b, corners.c});
    nearest = std::min(nearest, placed.nearest(corners.centre()));
  }
  if (nearest.first > kHostReach) return {};
  std::vector<Index> hosts = sample_of(driven[surface.piece_of_triangle(nearest.second)], kHostCandidates);
  std::erase_if(hosts, [&](Index t) {
    return norm(surface.positions[surface.triangles[t][0]] - bounds.centre()) >
           nearest.first + bounds.diagonal();
  });
  hosts.push_back(nearest.second);
  return sample_of(hosts, kHostSamples);
}

}  // namespace

std::vector<Index> compile_pieces(const Model& model, std::span<const Index> row_of,
                                  kernels::TargetTables& tables, Painting& painting) {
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
  std::optional<DriftRows> terms;
  if (painting.animation_weights > 1) terms.emplace(model, row_of, tables.node_count);
  for (const Index p : order) {
    kernels::Piece piece{.first_row = rows.end_rows(), .held = model.piece_held[p] != 0 ? 1U : 0U};
    if (piece.held == 0) {
      const std::vector<Index> hosts = find_hosts(surface, placed, driven[p], driven);
      const Means means(model, rows, driven[p], hosts);
      means.add_to(rows);
      if (terms) means.record(static_cast<Index>(tables.pieces.size()), *terms, painting.drifts);
      if (!hosts.empty()) {
        piece.parent = placed_as[surface.piece_of_triangle(hosts[0])];
        piece.held = tables.pieces[piece.parent].held;
      }
    }
    piece.end_row = rows.end_rows(kRowEntries);
    placed_as[p] = static_cast<Index>(tables.pieces.size());
    tables.pieces.push_back(piece);
    if (p != order.back()) placed.add(driven[p]);
  }
  std::move(rows).finish(tables);
  if (terms) std::move(*terms).finish(painting);
  return placed_as;
}

}  // namespace pliant::rigidity
