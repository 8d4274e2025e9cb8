#pragma once

#include <algorithm>
#include <span>
#include <tuple>
#include <vector>

#include "core/bucket_sort.hpp"
#include "pliant/geometry.hpp"

namespace pliant {

/// One face's use of the edge between two vertices.
struct EdgeUse {
  Index low = 0;
  Index high = 0;
  /// The corner that the edge leaves from: 3·triangle + side, in a triangle list.
  Index corner = 0;

  EdgeUse(Index a, Index b, Index from) : low(std::min(a, b)), high(std::max(a, b)), corner(from) {}
  friend auto operator<=>(const EdgeUse&, const EdgeUse&) = default;
};

/// For each corner, the next one that leaves along the same edge, in a rising circle; itself, at a boundary;
/// or `kNoIndex`, if the edge's ends are one vertex.
std::vector<Index> edge_rings(std::span<const Triangle> triangles, std::size_t vertex_count);

/// Calls `visit` with all the uses of each edge that has two different ends.
template <class Visit>
void for_each_edge(std::vector<EdgeUse> uses, Visit visit) {
  bucket_sort(uses, [](const EdgeUse& use) { return use.low; });
  for (auto first = uses.begin(); first != uses.end();) {
    const auto end = std::find_if(first, uses.end(), [&](const EdgeUse& use) {
      return use.low != first->low || use.high != first->high;
    });
    if (first->low != first->high) visit(std::span<const EdgeUse>(first, end));
    first = end;
  }
}

}  // namespace pliant
