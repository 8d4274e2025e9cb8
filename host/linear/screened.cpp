#include "linear/screened.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "pliant/linear.hpp"

namespace pliant::linear {

/// (A / length² + L) w = A / length² w₀, with cotangents kept positive so that no weight turns negative.
void smooth_over(std::span<const Vec3> points, std::span<const Triangle> triangles,
                 std::span<const double> lengths, std::span<float> values) {
  constexpr double kSteepest = 20;
  const std::size_t width = values.size() / points.size();
  std::vector<double> areas(points.size());
  std::vector<Index> offsets(points.size() + 1, 1);
  offsets[0] = 0;
  for (const auto& [a, b, c] : triangles) {
    for (const Index point : {a, b, c}) {
      offsets[point + 1] += 2;
      areas[point] += norm(cross(points[b] - points[a], points[c] - points[a])) / 6;
    }
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<Index> columns(offsets.back());
  std::vector<double> entries(offsets.back());
  std::vector<Index> ends(offsets.begin(), offsets.end() - 1);
  for (Index point = 0; point < points.size(); ++point) {
    // A speck would else make the matrix nearly singular.
    const double screen = std::max(areas[point] / (lengths[point] * lengths[point]), 1e-3);
    columns[ends[point]] = point;
    entries[ends[point]++] = screen;
    for (float& value : values.subspan(point * width, width)) value *= static_cast<float>(screen);
  }
  for (const Triangle& triangle : triangles) {
    for (int k = 0; k < 3; ++k) {
      const Index a = triangle[(k + 1) % 3];
      const Index b = triangle[(k + 2) % 3];
      const Vec3 u = points[a] - points[triangle[k]];
      const Vec3 v = points[b] - points[triangle[k]];
      const double weight = std::clamp(0.5 * dot(u, v) / norm(cross(u, v)), 0.0, kSteepest);
      for (const auto& [row, column] : {std::pair(a, b), {b, a}}) {
        entries[offsets[row]] += weight;
        columns[ends[row]] = column;
        entries[ends[row]++] = -weight;
      }
    }
  }
  const ColumnView all{values.data(), Scalar::kFloat, Place::kHost, points.size(), width};
  LinearWorkspace(LinearSystem({offsets, columns, entries}), {Backend::kCpu}).solve(all, all);
}

}  // namespace pliant::linear
