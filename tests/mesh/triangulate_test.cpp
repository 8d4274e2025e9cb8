#include "mesh/triangulate.hpp"

#include <cmath>
#include <numeric>

#include "support/support.hpp"

namespace pliant::test {
namespace {

/// Triangles that all face the polygon's way, and have its area between them, tile it.
void expect_tiled(std::vector<Vec3> outline) {
  double area = 0;
  for (std::size_t i = 0; i < outline.size(); ++i) {
    area += cross(outline[i], outline[(i + 1) % outline.size()]).z;
  }
  Mesh mesh{.positions = std::move(outline)};
  std::vector<Index> face(mesh.vertex_count());
  std::iota(face.begin(), face.end(), 0);
  mesh.add_face(face);
  const std::vector<Triangle> triangles = triangulate(mesh);
  ASSERT_EQ(triangles.size(), face.size() - 2);
  double covered = 0;
  for (const auto& [a, b, c] : triangles) {
    covered += norm(cross(mesh.positions[b] - mesh.positions[a], mesh.positions[c] - mesh.positions[a]));
  }
  EXPECT_NEAR(covered, std::abs(area), 1e-9 * std::abs(area));
}

constexpr int kCorners = 60'000;

Vec3 polar(double radius, double turns) {
  return radius * Vec3{std::cos(360 * kDegree * turns), std::sin(360 * kDegree * turns), 0};
}

TEST(LargePolygons, AGear) {
  std::vector<Vec3> outline(kCorners);
  for (int i = 0; i < kCorners; ++i) outline[i] = polar(i % 2 == 0 ? 1 : 0.9, 1.0 * i / kCorners);
  expect_tiled(outline);
}

TEST(LargePolygons, ASpiral) {
  std::vector<Vec3> outline(kCorners);
  for (int i = 0; i < kCorners / 2; ++i) {
    const double turns = 40.0 * i / kCorners;
    outline[i] = polar(1.5 + turns, turns);
    outline[kCorners - 1 - i] = polar(1 + turns, turns);
  }
  expect_tiled(outline);
}

TEST(LargePolygons, ACombWithAStraightBack) {
  std::vector<Vec3> outline(kCorners);
  for (int i = 0; i < kCorners / 2; ++i) {
    outline[i] = {1.0 * i, 0, 0};
    outline[kCorners - 1 - i] = {1.0 * i, i % 2 == 0 ? 1.0 : 50.0, 0};
  }
  expect_tiled(outline);
}

}  // namespace
}  // namespace pliant::test
