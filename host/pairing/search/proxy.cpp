#include "pairing/search/proxy.hpp"

#include <algorithm>
#include <cmath>

#include "core/similarity.hpp"

namespace pliant::pairing {
namespace {

Similarity normalize(Surface& surface, PatchGraph& patches) {
  Vec3 centre;
  for (std::size_t p = 0; p < patches.size(); ++p) centre += patches.areas[p] * patches.centres[p];
  // The first term is the spread within a patch.
  double variance = patches.spacing * patches.spacing / 6;
  for (std::size_t p = 0; p < patches.size(); ++p) {
    variance += patches.areas[p] * dot(patches.centres[p] - centre, patches.centres[p] - centre);
  }
  const Similarity map{{}, 1 / std::sqrt(variance), -centre / std::sqrt(variance)};
  patches.transform(map);
  for (Vec3& p : surface.positions) p = map(p);
  surface.bounds = {map(surface.bounds.low), map(surface.bounds.high)};
  return map;
}

}  // namespace

Proxy::Proxy(Surface its_surface, std::span<const double> visible, std::size_t count)
    : surface(std::move(its_surface)),
      patches(surface, count, visible),
      placing(normalize(surface, patches)),
      limbs(patches),
      normals(surface.positions.size()),
      is_visible(normals.size()) {
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    for (const Index node : surface.triangles[t]) {
      normals[node] += surface.corners(t).area_vector();
      if (visible[t] > 0.9) is_visible[node] = 1;
    }
  }
  for (Vec3& normal : normals) normal = normalized(normal);
}

Mat3 Proxy::axes() const {
  Mat3 moments{{}, {}, {}};
  for (std::size_t p = 0; p < patches.size(); ++p) {
    moments = moments + patches.areas[p] * outer(patches.centres[p], patches.centres[p]);
  }
  return principal_axes(moments);
}

}  // namespace pliant::pairing
