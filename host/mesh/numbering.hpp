#pragma once

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <utility>

#include "mesh/triangulate.hpp"

namespace pliant {

/// The share of a sample of `a`'s edges that `b` has too. It is 1 for the same triangles however they are
/// wound or ordered, at least 2/3 for the same quads split the other way, and near 0 once vertices are
/// renumbered.
inline double shared_edges(std::span<const Triangle> a, std::span<const Triangle> b) {
  const auto key = [](const Triangle& t, std::size_t k) {
    const auto [low, high] = std::minmax(t[k], t[(k + 1) % 3]);
    return std::uint64_t{low} << 32U | high;
  };
  std::unordered_map<std::uint64_t, bool> found;
  const std::size_t samples = std::min<std::size_t>(a.size(), 256);
  // It spares most edges the look-up.
  std::bitset<std::size_t{1} << 16U> may_be_low;
  const auto bit = [](std::uint64_t edge) { return edge >> 32U & 0xFFFFU; };
  for (std::size_t i = 0; i < 3 * samples; ++i) {
    const std::uint64_t edge = key(a[i / 3 * a.size() / samples], i % 3);
    found[edge] = false;
    may_be_low[bit(edge)] = true;
  }
  double shared = 0;
  for (std::size_t i = 0; i < 3 * b.size(); ++i) {
    const std::uint64_t edge = key(b[i / 3], i % 3);
    const auto entry = may_be_low[bit(edge)] ? found.find(edge) : found.end();
    if (entry != found.end() && !std::exchange(entry->second, true)) ++shared;
  }
  return found.empty() ? 1 : shared / static_cast<double>(found.size());
}

/// Whether these triangles show that they were made for another numbering of the mesh's vertices.
inline bool numbered_differently(std::span<const Triangle> triangles, const Mesh& mesh) {
  const auto is_face = [&](const Triangle& t) {
    return std::ranges::equal(t, mesh.face(&t - triangles.data()));
  };
  if (triangles.size() == mesh.face_count() && std::ranges::all_of(triangles, is_face)) return false;
  return mesh.face_count() > 0 && shared_edges(triangles, triangulate(mesh)) < 0.25;
}

/// Whether vertex i of one is vertex i of the other, though their faces may be wound or split otherwise.
inline bool same_surface(const Mesh& a, const Mesh& b) {
  const bool same_counts = a.vertex_count() == b.vertex_count() &&
                           first_triangle(a, a.face_count()) == first_triangle(b, b.face_count());
  return same_faces(a, b) || (same_counts && shared_edges(triangulate(a), triangulate(b)) > 0.6);
}

inline bool numbered_differently(const Mesh& a, const Mesh& b) {
  return a.vertex_count() == b.vertex_count() && !same_faces(a, b) &&
         numbered_differently(triangulate(a), b) && numbered_differently(triangulate(b), a);
}

}  // namespace pliant
