#include "mesh/refinement.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "mesh/triangulate.hpp"
#include "mesh/weld.hpp"

namespace pliant {
namespace {

std::uint64_t edge_key(Index a, Index b) { return std::uint64_t{std::min(a, b)} << 32U | std::max(a, b); }

/// For UVs and colours.
template <class T, std::size_t kSize>
std::array<T, kSize> blend(const std::vector<std::array<T, kSize>>& values, const Triangle& at,
                           const Vec3& weights) {
  std::array<T, kSize> sum{};
  for (std::size_t i = 0; i < kSize; ++i) {
    sum[i] = static_cast<T>(weights.x * values[at[0]][i] + weights.y * values[at[1]][i] +
                            weights.z * values[at[2]][i]);
  }
  return sum;
}

Triangle picked(const std::vector<Index>& values, const Triangle& at) {
  return {values[at[0]], values[at[1]], values[at[2]]};
}

/// Equal for two faces' corners on one edge if their labels agree at both its ends.
Index blended_label(const Triangle& labels, const Vec3& weights) {
  Index sum = 0;
  for (int k = 0; k < 3; ++k) {
    if (weights[k] == 1) return labels[k];
    if (weights[k] > 0) sum += (labels[k] ^ labels[k] >> 15U) * 0x9E3779B1U;
  }
  return sum;
}

}  // namespace

Refinement::Refinement(const Mesh& mesh)
    : mesh_(mesh),
      origins_(triangulate_corners(mesh)),
      rest_(mesh.positions),
      twin_(equal_points(mesh.positions)) {
  for (Index v = 0; v < mesh.vertex_count(); ++v) vertices_.push_back({{v, v, v}, {1, 0, 0}});
  for (Index t = 0; t < origins_.size(); ++t) {
    const auto [a, b, c] = picked(mesh.corners, origins_[t]);
    pieces_.push_back(turned({t, {{{a, {1, 0, 0}}, {b, {0, 1, 0}}, {c, {0, 0, 1}}}}}));
    new_.push_back(t);
  }
}

Refinement::Piece Refinement::turned(Piece piece) const {
  auto& corners = piece.corners;
  const auto length = [&](int side) {
    const Vec3 edge = rest_[corners[side].vertex] - rest_[corners[(side + 1) % 3].vertex];
    return std::pair(dot(edge, edge), seam_key(piece, side));
  };
  const std::array lengths{length(0), length(1), length(2)};
  std::rotate(corners.begin(),
              corners.begin() + (std::max_element(lengths.begin(), lengths.end()) - lengths.begin()),
              corners.end());
  return piece;
}

std::uint64_t Refinement::seam_key(const Piece& piece, int side) const {
  return edge_key(twin_[piece.corners[side].vertex], twin_[piece.corners[(side + 1) % 3].vertex]);
}

SurfacePoint Refinement::point(const Piece& piece, const Vec3& in_origin) const {
  return {picked(mesh_.corners, origins_[piece.origin]), in_origin};
}

SurfacePoint Refinement::point(Index triangle, const Vec3& barycentric) const {
  const auto& [a, b, c] = pieces_[triangle].corners;
  return point(pieces_[triangle],
               barycentric.x * a.barycentric + barycentric.y * b.barycentric + barycentric.z * c.barycentric);
}

double Refinement::longest_edge(Index triangle) const {
  return norm(rest_[pieces_[triangle].corners[0].vertex] - rest_[pieces_[triangle].corners[1].vertex]);
}

void Refinement::split(std::span<const Index> triangles) {
  // The edges to halve, each with the first vertex made on it. A piece with any such edge halves its longest.
  EdgeMap marked;
  std::vector<bool> splits(pieces_.size());
  std::vector<bool> touched(twin_.size());
  const auto mark = [&](Index t) {
    splits[t] = true;
    marked.try_emplace(seam_key(pieces_[t], 0), kNoIndex);
    for (int k = 0; k < 2; ++k) touched[twin_[pieces_[t].corners[k].vertex]] = true;
  };
  const auto has_marked_edge = [&](const Piece& piece) {
    for (int side = 0; side < 3; ++side) {
      if (touched[twin_[piece.corners[side].vertex]] && marked.contains(seam_key(piece, side))) return true;
    }
    return false;
  };
  for (const Index t : triangles) mark(t);
  for (std::size_t before = 0; before != marked.size();) {
    before = marked.size();
    for (Index t = 0; t < pieces_.size(); ++t) {
      if (!splits[t] && has_marked_edge(pieces_[t])) mark(t);
    }
  }

  EdgeMap midpoints;
  std::vector<Piece> pieces;
  new_.clear();
  for (Index t = 0; t < pieces_.size(); ++t) {
    auto first = static_cast<Index>(pieces.size());
    splits[t] ? bisect(pieces_[t], marked, midpoints, pieces) : pieces.push_back(pieces_[t]);
    while (splits[t] && first < pieces.size()) new_.push_back(first++);
  }
  pieces_ = std::move(pieces);
}

/// Halves the edge from corner 0 to 1 if it is marked, and then each half's other old edge.
void Refinement::bisect(const Piece& piece, EdgeMap& marked, EdgeMap& midpoints, std::vector<Piece>& pieces) {
  const auto& [a, b, c] = piece.corners;
  const auto edge = marked.find(seam_key(piece, 0));
  if (edge == marked.end()) return pieces.push_back(turned(piece));
  const auto [entry, added] =
      midpoints.try_emplace(edge_key(a.vertex, b.vertex), static_cast<Index>(vertices_.size()));
  const Corner middle{entry->second, 0.5 * (a.barycentric + b.barycentric)};
  if (added) {
    if (edge->second == kNoIndex) edge->second = middle.vertex;
    twin_.push_back(edge->second);
    vertices_.push_back(point(piece, middle.barycentric));
    rest_.push_back(0.5 * (rest_[a.vertex] + rest_[b.vertex]));
  }
  bisect({piece.origin, {c, a, middle}}, marked, midpoints, pieces);
  bisect({piece.origin, {b, c, middle}}, marked, midpoints, pieces);
}

void Refinement::add_corner_attributes(Mesh& result) const {
  std::map<std::pair<Index, Uv>, Index> uv_index;
  result.uvs = mesh_.uvs;
  for (const auto& [origin, corners] : pieces_) {
    for (const auto& [vertex, weights] : corners) {
      if (!mesh_.corner_smoothing.empty()) {
        result.corner_smoothing.push_back(
            blended_label(picked(mesh_.corner_smoothing, origins_[origin]), weights));
      }
      if (mesh_.corner_uvs.empty()) continue;
      const Triangle uvs = picked(mesh_.corner_uvs, origins_[origin]);
      Index uv = weights.x == 1 ? uvs[0] : weights.y == 1 ? uvs[1] : weights.z == 1 ? uvs[2] : kNoIndex;
      if (uv == kNoIndex && std::find(uvs.begin(), uvs.end(), kNoIndex) == uvs.end()) {
        const auto [entry, added] = uv_index.try_emplace({vertex, blend(mesh_.uvs, uvs, weights)},
                                                         static_cast<Index>(result.uvs.size()));
        if (added) result.uvs.push_back(entry->first.second);
        uv = entry->second;
      }
      result.corner_uvs.push_back(uv);
    }
  }
}

Mesh Refinement::mesh(std::vector<Vec3> positions) const {
  Mesh result{.name = mesh_.name, .positions = std::move(positions), .appearance = mesh_.appearance};
  result.extra_uvs.resize(mesh_.extra_uvs.size());
  for (const auto& [at, weights] : vertices_) {
    if (!mesh_.colors.empty()) result.colors.push_back(blend(mesh_.colors, at, weights));
    for (std::size_t set = 0; set < mesh_.extra_uvs.size(); ++set) {
      result.extra_uvs[set].push_back(blend(mesh_.extra_uvs[set], at, weights));
    }
  }
  std::size_t face = 0;
  for (const auto& [origin, corners] : pieces_) {
    while (first_triangle(mesh_, face + 1) <= origin) ++face;
    if (const std::size_t next = result.parts.size();
        next < mesh_.parts.size() && mesh_.parts[next].first_face == face) {
      result.parts.emplace_back(mesh_.parts[next]).first_face = static_cast<Index>(result.face_count());
    }
    if (!mesh_.face_colors.empty()) result.face_colors.push_back(mesh_.face_colors[face]);
    result.add_face({corners[0].vertex, corners[1].vertex, corners[2].vertex});
  }
  add_corner_attributes(result);
  return result;
}

}  // namespace pliant
