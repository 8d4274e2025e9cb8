#include "character/seams.hpp"

#include <algorithm>

#include "mesh/surface.hpp"

namespace pliant::character {

void SourceOpenings::find_rims() {
  Surface surface = make_surface("the source", source_, map_.source_triangles, Weld::kAuto);
  orient_outward(surface);
  std::vector<Vec3> at_node(surface.positions.size());
  std::vector<Index> triangle_of(map_.source_triangles.size(), kNoIndex);
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    triangle_of[surface.origin[t]] = t;
    for (std::size_t k = 0; k < 3; ++k) {
      if (surface.neighbours[t][k] != kNoIndex) continue;
      const Index from = surface.triangles[t][k];
      const Index to = surface.triangles[t][(k + 1) % 3];
      const Vec3 along =
          map_.alignment.rotation * normalized(surface.positions[to] - surface.positions[from]);
      at_node[from] += 0.5 * along;
      at_node[to] += 0.5 * along;
    }
  }
  rims_.resize(map_.target_triangles.size());
  for (const auto& [s, t] : map_.pairs) {
    if (triangle_of[s] == kNoIndex) continue;
    for (const Index node : surface.triangles[triangle_of[s]]) {
      if (at_node[node] != Vec3{}) rims_[t].push_back(at_node[node]);
    }
  }
}

bool SourceOpenings::lie_between(Index a, Index b, const Vec3& direction) {
  if (rims_.empty()) find_rims();
  // A boundary runs one way along an upper lip, and back along the lower.
  const auto runs = [&](Index t, double sign) {
    return std::any_of(rims_[t].begin(), rims_[t].end(),
                       [&](const Vec3& rim) { return sign * dot(rim, direction) > 0.6; });
  };
  return (runs(a, 1) && runs(b, -1)) || (runs(a, -1) && runs(b, 1));
}

}  // namespace pliant::character
