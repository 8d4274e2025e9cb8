#include "mesh/touches.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <ranges>

#include "core/parallel.hpp"
#include "mesh/triangle_index.hpp"

namespace pliant {

std::vector<Touch> find_touches(const Surface& surface, double reach, std::span<const char> pieces) {
  if (surface.piece_count < 2) return {};
  const auto counts = [&](Index piece) { return pieces.empty() || pieces[piece] != 0; };
  std::vector<Touch> at_node(surface.positions.size());
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    const double share = surface.corners(t).area() / 3;
    for (const Index node : surface.triangles[t]) at_node[node] = {node, t, t, at_node[node].area + share};
  }
  std::map<std::pair<Index, std::array<double, 3>>, Touch> in_cell;
  for (const Touch& touch : at_node) {
    if (!counts(surface.piece_of[touch.node])) continue;
    const Vec3 p = surface.positions[touch.node] / reach;
    const auto [entry, added] = in_cell.try_emplace(
        {surface.piece_of[touch.node], {std::floor(p.x), std::floor(p.y), std::floor(p.z)}}, touch);
    if (!added) entry->second.area += touch.area;
  }

  const TriangleIndex index(surface.positions, surface.triangles);
  std::vector<Touch> touches;
  std::ranges::copy(std::views::values(in_cell), std::back_inserter(touches));
  share_each(touches.size(), [&](Index k) {
    Touch& touch = touches[k];
    const double within = std::clamp(0.4 * std::sqrt(at_node[touch.node].area), reach, 3 * reach);
    const auto foreign = [&, piece = surface.piece_of[touch.node]](Index t) {
      return surface.piece_of_triangle(t) != piece && counts(surface.piece_of_triangle(t));
    };
    touch.other = index.nearest(surface.positions[touch.node], within, {}, foreign).triangle;
  });
  std::erase_if(touches, [](const Touch& touch) { return touch.other == kNoIndex; });
  return touches;
}

}  // namespace pliant
