#include "examples/lattices.hpp"

#include <cmath>
#include <random>

namespace pliant::examples {

std::vector<Vec3> scattered(std::size_t count, const Vec3& low, const Vec3& high, std::uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<Vec3> points(count);
  for (Vec3& p : points) {
    for (int a = 0; a < 3; ++a) {
      p[a] = std::lerp(low[a], high[a], static_cast<double>(random()) / std::mt19937::max());
    }
  }
  return points;
}

std::vector<Vec3> shaken(std::vector<Vec3> points, double amount, std::uint32_t seed) {
  const std::vector<Vec3> offsets = scattered(points.size(), {-1, -1, -1}, {1, 1, 1}, seed);
  for (std::size_t i = 0; i < points.size(); ++i) points[i] += amount * offsets[i];
  return points;
}

Tool shaken_box(const LatticeLayout& layout, std::uint32_t seed) {
  Tool tool{.layout = layout, .rest = box_lattice(layout.size, {-0.5, -0.6, -0.4}, {0.5, 0.6, 0.4})};
  for (Vec3& p : tool.rest) p = rotation_about({1, 2, 3}, 0.3) * Vec3{p.x + 0.2 * p.y, p.y, p.z};
  tool.deformed = shaken(tool.rest, 0.1, seed);
  return tool;
}

Tool shaken_ring(const LatticeLayout& layout, double inner, std::uint32_t seed) {
  const double turn = layout.closed[1] ? 1 - 1.0 / layout.size[1] : 0.75;
  Tool tool{.layout = layout,
            .rest = box_lattice(layout.size, {inner, 0, -0.5}, {1, 360 * kDegree * turn, 0.5})};
  for (Vec3& p : tool.rest) p = {p.x * std::cos(p.y), p.x * std::sin(p.y), p.z};
  tool.deformed = shaken(tool.rest, 0.05, seed);
  return tool;
}

}  // namespace pliant::examples
