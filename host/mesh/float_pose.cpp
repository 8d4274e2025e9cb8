#include "mesh/float_pose.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace pliant {
namespace {

using Lanes = FloatPose::Point;

/// Reads one number past the point.
Lanes load_point(const float* first) {
  Lanes point;
  std::memcpy(&point, first, sizeof point);
  return point;
}

Lanes next_axes(Lanes a) { return __builtin_shufflevector(a, a, 1, 2, 0, 3); }
Lanes cross_lanes(Lanes a, Lanes b) { return next_axes(a * next_axes(b) - next_axes(a) * b); }

Lanes unit_or_z(Lanes sum) {
  const Lanes squares = sum * sum;
  const float squared = squares[0] + squares[1] + squares[2];
  if (squared > 1e-30F && squared < 1e30F) return sum / std::sqrt(squared);
  const double length = norm(Vec3{sum[0], sum[1], sum[2]});
  if (!(length > 0 && std::isfinite(length))) return Lanes{0, 0, 1};
  const auto share = [&](int a) { return static_cast<float>(sum[a] / length); };
  return Lanes{share(0), share(1), share(2)};
}

/// An index past the last point stands for the last.
void gather_offsets(std::span<const Lanes> points, std::span<const Index> order, const float* base,
                    std::vector<float>& offsets) {
  offsets.resize(3 * order.size());
  if (order.empty()) return;
  float* const out = offsets.data();
  const auto point = [&](std::size_t i) {
    return points[std::min<std::size_t>(order[i], points.size() - 1)];
  };
  const std::size_t last = order.size() - 1;
  for (std::size_t i = 0; i < last; ++i) {
    // The next point writes over the fourth number.
    const Lanes offset = point(i) - load_point(base + 3 * i);
    std::memcpy(out + 3 * i, &offset, sizeof offset);
  }
  for (int a = 0; a < 3; ++a) out[3 * last + a] = point(last)[a] - base[3 * last + a];
}

}  // namespace

void FloatPose::assign(const Normals& normals, const float* coordinates) {
  const Mesh& mesh = normals.mesh();
  positions_.resize(mesh.vertex_count());
  if (positions_.empty()) return;
  Point* const points = positions_.data();
  const std::size_t last = positions_.size() - 1;
  for (std::size_t v = 0; v < last; ++v) points[v] = load_point(coordinates + 3 * v);
  points[last] = Point{coordinates[3 * last], coordinates[3 * last + 1], coordinates[3 * last + 2]};

  normals_.assign(normals.count() + 1, Point{});
  Point* const sums = normals_.data();
  const Index* const offsets = mesh.face_offsets.data();
  const Index* const corners = mesh.corners.data();
  const Index* const slots = normals.of_corner().data();
  // Scaled to the mesh, areas keep within a float's range whatever the unit.
  const auto factor = static_cast<float>(std::clamp(1 / normals.extent(), 1e-37, 1e37));
  const Point scale{factor, factor, factor, 0};
  for (std::size_t f = 0, faces = mesh.face_count(); f < faces; ++f) {
    const std::size_t first = offsets[f];
    const std::size_t end = offsets[f + 1];
    const auto edge = [&](std::size_t from, std::size_t to) {
      return scale * (points[corners[to]] - points[corners[from]]);
    };
    if (end - first == 4) {
      const Point area = cross_lanes(edge(first, first + 2), edge(first + 1, first + 3));
#pragma GCC unroll 4
      for (std::size_t k = 0; k < 4; ++k) sums[slots[first + k]] += area;
      continue;
    }
    Point area{};
    for (std::size_t c = first + 2; c < end; ++c) area += cross_lanes(edge(first, c - 1), edge(first, c));
    for (std::size_t c = first; c < end; ++c) sums[slots[c]] += area;
  }
  for (Point& normal : normals_) normal = unit_or_z(normal);
}

void FloatPose::position_offsets(std::span<const Index> order, std::span<const float> base,
                                 std::vector<float>& out) const {
  gather_offsets(positions_, order, base.data(), out);
}

void FloatPose::normal_offsets(std::span<const Index> order, std::span<const float> base,
                               std::vector<float>& out) const {
  gather_offsets(normals_, order, base.data(), out);
}

}  // namespace pliant
