#include "anatomy/symmetry.hpp"

#include <algorithm>

#include "core/point_index.hpp"
#include "mesh/bounds.hpp"

namespace pliant::anatomy {

Mirror find_mirror(std::span<const Vec3> points) {
  constexpr std::size_t kSamples = 1000;
  Bounds bounds;
  bounds.add(points);
  const PointIndex index({points.begin(), points.end()});
  const auto mirrored = [&](Vec3 p, int axis) {
    p[axis] = 2 * bounds.centre()[axis] - p[axis];
    return p;
  };
  // Over the width, or a flat mesh would be its own image.
  const auto misfit = [&](int axis) {
    double sum = 1e-9 * bounds.diagonal();
    for (std::size_t v = 0; v < points.size(); v += points.size() / kSamples + 1) {
      sum += norm(points[index.nearest(mirrored(points[v], axis))] - mirrored(points[v], axis));
    }
    return sum / bounds.size()[axis];
  };
  const int axis = std::ranges::min({0, 1, 2}, {}, misfit);
  Mirror mirror;
  for (const Vec3& p : points) {
    const Index image = mirror.images.emplace_back(index.nearest(mirrored(p, axis)));
    mirror.misfit += norm(points[image] - mirrored(p, axis));
  }
  mirror.misfit /= static_cast<double>(points.size()) * std::max(bounds.diagonal(), 1e-300);
  return mirror;
}

}  // namespace pliant::anatomy
