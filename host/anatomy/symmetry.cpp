#include "anatomy/symmetry.hpp"

#include <algorithm>

#include "core/point_index.hpp"
#include "mesh/bounds.hpp"

namespace pliant::anatomy {

Plane find_symmetry_plane(const PatchGraph& patches, const Mat3& axes) {
  constexpr int kSteps = 6;
  const PointIndex index(patches.centres);
  std::pair<double, Plane> best{Bounds::kFar, {}};
  for (const Vec3& start : {Mat3{}.x, Mat3{}.y, Mat3{}.z, axes.x, axes.y, axes.z}) {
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

MirrorMap find_mirror(std::span<const Vec3> points) {
  constexpr std::size_t kSamples = 1000;
  Bounds bounds;
  bounds.add(points);
  const PointIndex index({points.begin(), points.end()});
  const auto mirrored = [&](Vec3 p, int axis) {
    p[axis] = 2 * bounds.centre()[axis] - p[axis];
    return p;
  };
  // The sum is divided by the width along the axis. Otherwise a flat mesh would fit best as its own image.
  const auto misfit = [&](int axis) {
    double sum = 1e-9 * bounds.diagonal();
    for (std::size_t v = 0; v < points.size(); v += points.size() / kSamples + 1) {
      sum += norm(points[index.nearest(mirrored(points[v], axis))] - mirrored(points[v], axis));
    }
    return sum / bounds.size()[axis];
  };
  const int axis = std::ranges::min({0, 1, 2}, {}, misfit);
  MirrorMap mirror;
  for (const Vec3& p : points) {
    const Index image = mirror.images.emplace_back(index.nearest(mirrored(p, axis)));
    mirror.misfit += norm(points[image] - mirrored(p, axis));
  }
  mirror.misfit /= static_cast<double>(points.size()) * std::max(bounds.diagonal(), 1e-300);
  return mirror;
}

}  // namespace pliant::anatomy
