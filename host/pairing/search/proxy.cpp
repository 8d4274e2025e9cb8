#include "pairing/search/proxy.hpp"

#include <algorithm>
#include <cmath>

#include "core/point_index.hpp"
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

Plane Proxy::mirror() const {
  constexpr int kSteps = 6;
  const PointIndex index(patches.centres);
  const Mat3 own = axes();
  std::pair<double, Plane> best{Bounds::kFar, {}};
  for (const Vec3& start : {Mat3{}.x, Mat3{}.y, Mat3{}.z, own.x, own.y, own.z}) {
    Plane plane{start, {}};
    for (int step = 0; step < kSteps; ++step) {
      double misfit = 0;
      Vec3 across;
      Vec3 middle;
      for (std::size_t p = 0; p < patches.size(); ++p) {
        const Vec3& centre = patches.centres[p];
        const Vec3 image = centre - 2 * plane.side_of(centre) * plane.normal;
        const Index twin = index.nearest(image);
        const Vec3 facing = patches.normals[p] - 2 * dot(patches.normals[p], plane.normal) * plane.normal;
        misfit += patches.areas[p] * (norm(image - patches.centres[twin]) +
                                      patches.spacing * norm(facing - patches.normals[twin]));
        across += patches.areas[p] * plane.side_of(centre) * (centre - patches.centres[twin]);
        middle += 0.5 * patches.areas[p] * (centre + patches.centres[twin]);
      }
      if (misfit < best.first) best = {misfit, plane};
      if (across == Vec3{}) break;
      plane = {normalized(across), middle};
    }
  }
  return best.second;
}

}  // namespace pliant::pairing
