#include "mesh/coarse.hpp"

#include <meshoptimizer.h>

#include <array>
#include <cmath>

#include "cpu/threads.hpp"
#include "mesh/triangle_index.hpp"

namespace pliant {
namespace {

std::vector<Triangle> simplified(const Surface& whole, std::size_t count) {
  // As a share of the surface's size. The count is nearly always reached first.
  constexpr float kMostError = 0.005F;
  std::vector<std::array<float, 3>> points(whole.positions.size());
  for (std::size_t node = 0; node < points.size(); ++node) {
    const Vec3 p = whole.positions[node] - whole.positions[0];
    points[node] = {static_cast<float>(p.x), static_cast<float>(p.y), static_cast<float>(p.z)};
  }
  std::vector<Triangle> triangles(whole.triangles.size());
  const std::size_t corners =
      meshopt_simplify(triangles[0].data(), whole.triangles[0].data(), 3 * triangles.size(), points[0].data(),
                       points.size(), sizeof points[0], 3 * count, kMostError, 0, nullptr);
  triangles.resize(corners / 3);
  return triangles;
}

/// By columns: a triangle's two edges, and its normal at about their length.
Mat3 axes_of(const Corners& corners) {
  return transpose(
      {corners.b - corners.a, corners.c - corners.a, std::sqrt(corners.area()) * corners.normal()});
}

}  // namespace

CoarseSurface::CoarseSurface(const Surface& whole, std::size_t triangles)
    : surface(make_surface("the mesh", whole.positions, simplified(whole, triangles), Weld::kNone)),
      riders_(whole.positions.size()) {
  const TriangleIndex index(surface.positions, surface.triangles);
  const double reach = 0.02 * surface.bounds.diagonal();
  kernels::cpu::in_parallel(riders_.size(), [&](std::size_t node) {
    const Vec3& p = whole.positions[node];
    const auto own = [&](Index t) {
      return whole.piece_of[surface.vertex_of[surface.triangles[t][0]]] == whole.piece_of[node];
    };
    const TriangleIndex::Hit hit = index.nearest(p, reach, {}, own);
    const Index t = hit ? hit.triangle : index.nearest(p).triangle;
    riders_[node] = {t, inverse(axes_of(surface.corners(t))) * (p - surface.corners(t).a)};
  });
}

Index CoarseSurface::node_near(Index node) const {
  const auto& [t, at] = riders_[node];
  const double first = 1 - at.x - at.y;
  return surface.triangles[t][first >= std::max(at.x, at.y) ? 0 : at.x >= at.y ? 1 : 2];
}

std::vector<Vec3> CoarseSurface::carry(std::span<const Vec3> nodes) const {
  std::vector<Vec3> carried;
  carried.reserve(riders_.size());
  for (const auto& [t, at] : riders_) {
    const Corners corners = corners_of(nodes, surface.triangles[t]);
    carried.push_back(corners.a + axes_of(corners) * at);
  }
  return carried;
}

}  // namespace pliant
