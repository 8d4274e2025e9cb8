#include "pairing/counterparts.hpp"

#include <algorithm>
#include <cmath>

namespace pliant::pairing {

Counterparts::Counterparts(const Surface& surface, const Region& region)
    : surface_(surface),
      members_(members_of(region)),
      index_(surface.positions, triangles_of(surface, members_)),
      on_border_(surface.positions.size()) {
  for (const Index t : members_) {
    for (std::size_t k = 0; k < 3; ++k) {
      if (const Index n = surface.neighbours[t][k]; n == kNoIndex || region[n] == 0) {
        on_border_[surface.triangles[t][k]] = on_border_[surface.triangles[t][(k + 1) % 3]] = 1;
      }
    }
  }
}

TriangleIndex::Hit Counterparts::find(const Vec3& point, const Vec3& normal, double reach,
                                      const TriangleIndex::Filter& accepts) const {
  // How far to the side of the nearest point to look: around a lip or an ear, but not through a head.
  constexpr double kDetour = 0.03;
  const auto fits = [&](Index member) { return !accepts || accepts(members_[member]); };
  TriangleIndex::Hit hit = index_.nearest(point, reach);
  if (hit && (dot(index_.normal(hit.triangle), normal) < 0 || !fits(hit.triangle))) {
    hit = index_.nearest(point, std::min(reach, std::hypot(hit.distance, kDetour)), normal, fits);
  }
  if (hit) hit.triangle = members_[hit.triangle];
  return hit;
}

bool Counterparts::beyond_border(const TriangleIndex::Hit& hit, const Vec3& point) const {
  if (std::ranges::none_of(surface_.triangles[hit.triangle],
                           [&](Index node) { return on_border_[node] != 0; })) {
    return false;
  }
  const double across = norm(cross(point - hit.point, surface_.corners(hit.triangle).normal()));
  return across > 0.5 * hit.distance + 1e-9;
}

}  // namespace pliant::pairing
