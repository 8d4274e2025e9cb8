#include "rigidity/model.hpp"

#include <algorithm>
#include <numeric>

#include "core/bucket_sort.hpp"
#include "core/fail.hpp"
#include "mesh/name.hpp"
#include "anatomy/openings.hpp"
#include "rigidity/gradient.hpp"
#include "character/seams.hpp"

namespace pliant::rigidity {
namespace {

double mean_on(const Weights& weights, const Triangle& vertices, double fallback) {
  const std::span<const double> values = weights.values();
  if (values.size() <= 1) return values.empty() ? fallback : values[0];
  return (values[vertices[0]] + values[vertices[1]] + values[vertices[2]]) / 3;
}

Surface target_surface(std::span<const Vec3> source, const Mesh& target, const Correspondence& map,
                       const RigidityOptions& options, SourceRole role) {
  SourceOpenings openings(source, map);
  SeamHints hints;
  if (map.same_vertices) {
    hints.twin = source;
  } else if (role == SourceRole::kDrives) {
    hints.keep_apart = [&](Index a, Index b, const Vec3& direction) {
      return openings.lie_between(a, b, direction);
    };
  }
  std::optional<std::vector<Opening>> own;
  bool follows_face = false;
  hints.is_lips = [&](const Vec3& middle) {
    // With the same vertices a slit is left free, and then tied to open only as the source's does.
    if (map.same_vertices || options.face != FaceRules::kAuto) {
      return map.same_vertices || options.face == FaceRules::kOn;
    }
    if (!own) {
      own = eyes_and_mouth(target.positions, map.target_triangles);
      // A whole character may have a head of its own, and is no face for that.
      follows_face = own->empty() && role == SourceRole::kDrives &&
                     !eyes_and_mouth(source, map.source_triangles, 0.5).empty();
    }
    return follows_face || std::ranges::any_of(*own, [&](const Opening& opening) {
             return norm(opening.centre - middle) < opening.width / 2;
           });
  };
  return make_surface(name_of(target, "target"), target.positions, map.target_triangles, options.weld, hints);
}

}  // namespace

kernels::SourceTables make_source_tables(const Mesh& source, std::span<const Triangle> triangles) {
  const Bounds bounds = used_bounds(source.positions, triangles);
  kernels::SourceTables tables;
  tables.rest = source.positions;
  tables.diagonal = bounds.diagonal();
  tables.faces.reserve(triangles.size());
  double nearest = Bounds::kFar;
  for (const Triangle& t : triangles) {
    const Corners corners = corners_of(source.positions, t);
    if (!corners.usable(tables.diagonal)) continue;
    tables.faces.push_back(t);
    if (const double distance = norm(corners.a - bounds.centre()); distance < nearest) {
      nearest = distance;
      tables.pivot = t[0];
    }
  }
  if (tables.faces.empty()) fail("{}: no face has any area", name_of(source, "source"));
  return tables;
}

Model::Model(const kernels::SourceTables& source_tables, const Mesh& target, const Correspondence& map,
             const RigidityOptions& options, SourceRole role)
    : source(source_tables),
      alignment(map.alignment),
      same_vertices(map.same_vertices),
      surface(target_surface(source.rest, target, map, options, role)),
      centre(surface.bounds.centre()),
      diagonal(surface.bounds.diagonal()),
      piece_held(surface.piece_count) {
  for (Vec3& p : surface.positions) p = from_target(p);
  link_source(map);
  paint(map, options, role);
  lend_matches();

  const std::string name = name_of(target, "target");
  for (const Index vertex : options.handles) {
    if (surface.node_of[vertex] == kNoIndex) {
      fail("{}: handle vertex {} is in no face with any area, so it can move nothing; pick another", name,
           vertex);
    }
    piece_held[surface.piece_of[surface.node_of[vertex]]] = 1;
  }
  piece_solved = piece_held;
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    if (driven(t)) piece_solved[surface.piece_of_triangle(t)] = 1;
  }
  const auto loose = static_cast<std::size_t>(std::count(piece_solved.begin(), piece_solved.end(), 0));
  if (loose == surface.piece_count) {
    fail(
        "{}: nothing moves it: no triangle is both matched and given an animation weight, and there is no "
        "handle",
        name);
  }
}

void Model::link_source(const Correspondence& map) {
  // The faces are a subsequence of the map's triangles.
  std::vector<Index> face_of(map.source_triangles.size(), kNoIndex);
  Index next = 0;
  for (std::size_t s = 0; s < face_of.size() && next < source.faces.size(); ++s) {
    if (source.faces[next] == map.source_triangles[s]) face_of[s] = next++;
  }
  std::vector<Index> triangle_of(map.target_triangles.size(), kNoIndex);
  for (Index t = 0; t < surface.origin.size(); ++t) triangle_of[surface.origin[t]] = t;

  std::vector<std::pair<Index, Index>> pairs;
  pairs.reserve(map.pairs.size());
  for (const auto& [s, t] : map.pairs) {
    if (face_of[s] != kNoIndex && triangle_of[t] != kNoIndex) pairs.emplace_back(triangle_of[t], face_of[s]);
  }
  if (!std::ranges::is_sorted(pairs)) bucket_sort(pairs, [](const auto& pair) { return pair.first; });
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());

  match_offsets_.assign(surface.triangles.size() + 1, 0);
  matches_.reserve(pairs.size());
  for (const auto& [t, face] : pairs) {
    Match match{face, source.faces[face]};
    if (same_vertices) {
      // Read the source through the same seams; the followers add back any gap that opens there.
      Triangle joined = match.vertices;
      for (Index& v : joined) v = surface.node_of[v] == kNoIndex ? v : surface.vertex_of[surface.node_of[v]];
      if (joined != match.vertices && corners_of(source.rest, joined).usable(source.diagonal)) {
        match.vertices = joined;
      }
    }
    matches_.push_back(match);
    ++match_offsets_[t + 1];
  }
  for (std::size_t i = 0; i < pairs.size(); ++i) matches_[i].share = 1.0 / match_offsets_[pairs[i].first + 1];
  std::partial_sum(match_offsets_.begin(), match_offsets_.end(), match_offsets_.begin());
}

void Model::paint(const Correspondence& map, const RigidityOptions& options, SourceRole role) {
  animation.reserve(surface.triangles.size());
  rigidity.reserve(surface.triangles.size());
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    const Triangle& vertices = map.target_triangles[surface.origin[t]];
    matched.push_back(role == SourceRole::kDrives && match_offsets_[t] < match_offsets_[t + 1] ? 1 : 0);
    const double a = matched[t] != 0 ? mean_on(options.animation_weight, vertices, 1) : 0;
    animation.push_back(a);
    rigidity.push_back(std::max(mean_on(options.rigidity, vertices, a > 0 ? 0 : 1), kLeastWeight - a));
  }
}

void Model::lend_matches() {
  const bool any_driven = std::any_of(animation.begin(), animation.end(), [](double a) { return a > 0; });
  lender_.assign(surface.triangles.size(), kNoIndex);
  std::vector<Index> queue;
  queue.reserve(lender_.size());
  for (Index t = 0; t < lender_.size(); ++t) {
    if (any_driven ? driven(t) : match_offsets_[t] < match_offsets_[t + 1]) queue.push_back(lender_[t] = t);
  }
  for (std::size_t i = 0; i < queue.size() && queue.size() < lender_.size(); ++i) {
    for (const Index n : surface.neighbours[queue[i]]) {
      if (n == kNoIndex || lender_[n] != kNoIndex) continue;
      lender_[n] = lender_[queue[i]];
      queue.push_back(n);
    }
  }
}

std::span<const Match> Model::matches_of(Index triangle) const {
  const Index lender = lender_[triangle];
  if (lender == kNoIndex) return {};
  return std::span(matches_).subspan(match_offsets_[lender],
                                     match_offsets_[lender + 1] - match_offsets_[lender]);
}

Vec3 Model::coefficients(const Match& match, const Vec3& v) const {
  const auto [vertices, edge1, edge2] = source.face_on(match.vertices);
  return match.share * (kernels::triangle_frame(edge1, edge2) * v);
}

}  // namespace pliant::rigidity
