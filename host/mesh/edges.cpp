#include "mesh/edges.hpp"

#include <utility>

namespace pliant {

std::vector<Index> edge_rings(std::span<const Triangle> triangles, std::size_t vertex_count) {
  const auto ends = [&](Index corner) {
    const Triangle& t = triangles[corner / 3];
    return std::minmax(t[corner % 3], t[(corner + 1) % 3]);
  };
  // First, each corner points to the next one whose edge has the same lower end.
  std::vector<Index> next(3 * triangles.size(), kNoIndex);
  std::vector<Index> first(vertex_count, kNoIndex);
  for (auto corner = static_cast<Index>(next.size()); corner-- > 0;) {
    if (const auto [low, high] = ends(corner); low != high) next[corner] = std::exchange(first[low], corner);
  }
  // For each higher end: the last lower end that it had, and the last corner of that edge.
  std::vector<std::pair<Index, Index>> latest(vertex_count, {kNoIndex, 0});
  for (Index low = 0; low < vertex_count; ++low) {
    for (Index corner = first[low]; corner != kNoIndex;) {
      const auto [from, last] = std::exchange(latest[ends(corner).second], {low, corner});
      const Index following = std::exchange(next[corner], corner);
      std::swap(next[corner], next[from == low ? last : corner]);
      corner = following;
    }
  }
  return next;
}

}  // namespace pliant
