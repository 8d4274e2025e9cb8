#include "rigidity/model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/bucket_sort.hpp"
#include "core/disjoint_sets.hpp"
#include "core/fail.hpp"
#include "mesh/name.hpp"
#include "rigidity/gradient.hpp"

namespace pliant::rigidity {
namespace {

Surface target_surface(std::span<const Vec3> source, const Mesh& target, const Correspondence& map,
                       const RigidityOptions& options, SeamHints seams) {
  check_options(options, name_of(target, "target"), target.vertex_count());
  if (map.same_vertices) seams.twin = source;
  return make_surface(name_of(target, "target"), target.positions, map.target_triangles, options.weld, seams);
}

}  // namespace

Tie::Tie(const Surface& surface, Index node, Index a, Index b) {
  const Vec3 edge = surface.positions[b] - surface.positions[a];
  const Vec3 from_a = surface.positions[node] - surface.positions[a];
  const double share = std::clamp(dot(from_a, edge) / dot(edge, edge), 0.0, 1.0);
  link.rest = {{node, a, b}, kAnyTangents, 0, 1 - share, share};
  gap = share * edge - from_a;
}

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
             const RigidityOptions& options, SourceRole role, const SeamHints& seams)
    : source(source_tables),
      alignment(map.alignment),
      same_vertices(map.same_vertices),
      surface(target_surface(source.rest, target, map, options, seams)),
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
    const double a = matched[t] != 0 ? mean_on(options.animation_weight.values(), vertices, 1) : 0;
    animation.push_back(a);
    rigidity.push_back(rigidity_on(options.rigidity.values(), vertices, a));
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

void Model::tie_slivers(std::span<const Triangle> triangles) {
  if (surface.triangles.size() == triangles.size()) return;
  for (Triangle t : triangles) {
    for (Index& vertex : t) vertex = surface.node_of[vertex];
    if (std::ranges::count(t, kNoIndex) > 0 || t[0] == t[1] || t[1] == t[2] || t[0] == t[2]) continue;
    if (corners_of(surface.positions, t).usable(1)) continue;
    const auto opposite = [&](int k) {
      return norm(surface.positions[t[(k + 1) % 3]] - surface.positions[t[(k + 2) % 3]]);
    };
    std::ranges::rotate(t, t.begin() + std::ranges::max({0, 1, 2}, {}, opposite));
    links.emplace_back(Tie(surface, t[0], t[1], t[2]).link).weight = kFirmLink;
  }
  merge_linked_pieces();
  std::erase_if(links,
                [&](const Link& link) { return piece_solved[surface.piece_of[link.rest.nodes[0]]] == 0; });
}

Index Model::merge_linked_pieces() {
  DisjointSets sets(surface.piece_count);
  for (const Link& link : links) {
    sets.join(surface.piece_of[link.rest.nodes[0]], surface.piece_of[link.rest.nodes[1]]);
  }
  std::vector<Index> numbers = sets.representatives();
  std::vector<char> any_held;
  std::vector<char> any_solved;
  for (Index piece = 0; piece < numbers.size(); ++piece) {
    const bool first = numbers[piece] == piece;
    numbers[piece] = first ? static_cast<Index>(any_held.size()) : numbers[numbers[piece]];
    any_held.resize(any_held.size() + (first ? 1 : 0));
    any_solved.resize(any_held.size());
    any_held[numbers[piece]] = std::max(any_held[numbers[piece]], piece_held[piece]);
    any_solved[numbers[piece]] = std::max(any_solved[numbers[piece]], piece_solved[piece]);
  }
  for (Index& piece : surface.piece_of) piece = numbers[piece];
  piece_held = std::move(any_held);
  piece_solved = std::move(any_solved);
  const auto count = static_cast<Index>(piece_held.size());
  return std::exchange(surface.piece_count, count) - count;
}

}  // namespace pliant::rigidity
