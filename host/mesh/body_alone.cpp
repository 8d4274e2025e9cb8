#include "mesh/body_alone.hpp"

#include <algorithm>
#include <map>

#include "core/disjoint_sets.hpp"
#include "mesh/bounds.hpp"
#include "mesh/triangulate.hpp"

namespace pliant {
namespace {

/// For each vertex, the lowest of those that faces or a shared place join it to.
std::vector<Index> pieces_of_vertices(const Mesh& mesh) {
  DisjointSets sets(mesh.vertex_count());
  for (std::size_t f = 0; f < mesh.face_count(); ++f) {
    for (const Index v : mesh.face(f)) sets.join(v, mesh.face(f)[0]);
  }
  std::vector<Index> order(mesh.vertex_count());
  std::iota(order.begin(), order.end(), Index{0});
  const auto place = [&](Index v) {
    return std::tie(mesh.positions[v].x, mesh.positions[v].y, mesh.positions[v].z);
  };
  std::ranges::sort(order, {}, place);
  for (std::size_t i = 1; i < order.size(); ++i) {
    if (place(order[i - 1]) == place(order[i])) sets.join(order[i - 1], order[i]);
  }
  return sets.representatives();
}

/// Whether it is a slab at the bottom along y or z, and spreads under most of the rest.
bool is_floor(const Bounds& piece, const Bounds& rest) {
  return std::ranges::any_of(std::array{1, 2}, [&](int up) {
    const int across = 3 - up;
    const Vec3 size = piece.size();
    const auto spreads = [&](int axis) {
      return piece.low[axis] < rest.centre()[axis] && piece.high[axis] > rest.centre()[axis];
    };
    return size[up] < 0.2 * std::min(size.x, size[across]) &&
           std::min(size.x, size[across]) > 0.2 * rest.size()[up] && piece.low[up] <= rest.low[up] &&
           piece.high[up] < rest.low[up] + 0.03 * rest.size()[up] && spreads(0) && spreads(across);
  });
}

/// By their lowest vertices.
std::vector<Index> pieces_to_drop(const Mesh& mesh, std::span<const Index> pieces,
                                  std::span<const char> wanted) {
  std::map<Index, Bounds> boxes;
  for (const Index v : mesh.corners) boxes[pieces[v]].add(mesh.positions[v]);
  std::vector<Index> dropped;
  if (wanted.empty()) {
    for (const int up : {1, 2}) {
      const auto lowest =
          std::ranges::min_element(boxes, {}, [&](const auto& entry) { return entry.second.low[up]; });
      Bounds rest;
      for (const auto& [piece, box] : boxes) {
        if (piece != lowest->first) rest.add(std::array{box.low, box.high});
      }
      if (!rest.empty() && is_floor(lowest->second, rest)) return {lowest->first};
    }
    return {};
  }
  Bounds body;
  for (std::size_t f = 0; f < mesh.face_count(); ++f) {
    const auto box = boxes.find(pieces[mesh.face(f)[0]]);
    if (wanted[f] == 0 || box == boxes.end()) continue;
    body.add(std::array{box->second.low, box->second.high});
    boxes.erase(box);
  }
  body = body.grown(0.005 * body.diagonal());
  for (const auto& [piece, box] : boxes) {
    if (!body.contains(box.low) || !body.contains(box.high)) dropped.push_back(piece);
  }
  return dropped;
}

}  // namespace

BodyAlone::BodyAlone(const Mesh& whole, std::span<const char> wanted, std::span<const Index> marked)
    : whole_(whole) {
  const std::vector<Index> pieces = pieces_of_vertices(whole);
  std::vector<char> is_dropped(pieces.size());
  for (const Index piece : pieces_to_drop(whole, pieces, wanted)) is_dropped[piece] = 1;
  for (const Index v : marked) is_dropped[pieces[v]] = 0;
  if (std::ranges::count(is_dropped, 1) == 0) return;

  part_.name = whole.name;
  numbers_.assign(pieces.size(), kNoIndex);
  for (Index v = 0; v < pieces.size(); ++v) {
    if (is_dropped[pieces[v]] != 0) continue;
    numbers_[v] = static_cast<Index>(vertices_.size());
    vertices_.push_back(v);
    part_.positions.push_back(whole.positions[v]);
  }
  for (std::size_t f = 0; f < whole.face_count(); ++f) {
    std::vector<Index> face(whole.face(f).begin(), whole.face(f).end());
    if (numbers_[face[0]] == kNoIndex) continue;
    for (Index& v : face) v = numbers_[v];
    part_.add_face(face);
    for (std::size_t t = first_triangle(whole, f); t < first_triangle(whole, f + 1); ++t) {
      triangles_.push_back(static_cast<Index>(t));
    }
  }
}

std::vector<char> BodyAlone::own_triangles(std::span<const char> flags) const {
  if (is_whole() || flags.empty()) return {flags.begin(), flags.end()};
  std::vector<char> own(triangles_.size());
  std::ranges::transform(triangles_, own.begin(), [&](Index t) { return flags[t]; });
  return own;
}

}  // namespace pliant
