#include <numbers>
#include <numeric>
#include <random>

#include "mesh/surface.hpp"
#include "mesh/triangulate.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

Surface surface_of(const Mesh& mesh, Weld weld = Weld::kAuto) {
  return make_surface("mesh", mesh.positions, triangulate(mesh), weld);
}

/// Triangles tile a flat polygon exactly if their unsigned areas add up to its own.
void expect_tiled(const Mesh& polygon, double area) {
  const std::vector<Triangle> triangles = triangulate(polygon);
  ASSERT_EQ(triangles.size(), polygon.corners.size() - 2);
  double sum = 0;
  for (const Triangle& t : triangles) sum += corners_of(polygon.positions, t).area();
  EXPECT_NEAR(sum, area, 1e-9);
}

TEST(Triangulate, TilesRandomConcavePolygons) {
  std::mt19937 random(3);
  std::uniform_real_distribution<double> radius(0.1, 1);
  for (Index size = 4; size < 60; ++size) {
    Mesh polygon;
    std::vector<double> radii(size);
    for (double& r : radii) r = radius(random);
    const double step = 2 * std::numbers::pi / size;
    double area = 0;
    for (Index i = 0; i < size; ++i) {
      polygon.positions.push_back(rotation_about({1, 2, 3}, size) *
                                  (radii[i] * Vec3{std::cos(i * step), std::sin(i * step), 0}));
      polygon.corners.push_back(i);
      area += radii[i] * radii[(i + 1) % size] * std::sin(step) / 2;
    }
    polygon.face_offsets.push_back(size);
    expect_tiled(polygon, area);
  }
}

TEST(Triangulate, KeepsADartAndABridgedHole) {
  Mesh dart{.positions = {{0, 0, 0}, {2, 1, 0}, {4, 0, 0}, {2, 3, 0}}};
  dart.add_face({0, 1, 2, 3});
  expect_tiled(dart, 4);
  Mesh frame{
      .positions = {{0, 0, 0}, {3, 0, 0}, {3, 3, 0}, {0, 3, 0}, {1, 1, 0}, {1, 2, 0}, {2, 2, 0}, {2, 1, 0}}};
  frame.add_face({0, 1, 2, 3, 0, 4, 5, 6, 7, 4});
  expect_tiled(frame, 8);
}

TEST(Surface, JoinsTriangleSoupBackIntoItsMesh) {
  const Mesh whole = examples::lumpy_torus(200);
  Mesh soup;
  for (const Triangle& t : triangulate(whole)) {
    const auto first = static_cast<Index>(soup.vertex_count());
    for (const Index v : t) soup.positions.push_back(whole.positions[v] + Vec3{1e-7 * (first % 2), 0, 0});
    soup.add_face({first, first + 1, first + 2});
  }
  EXPECT_EQ(surface_of(soup).positions.size(), whole.vertex_count());
  EXPECT_EQ(surface_of(soup).piece_count, 1);
  EXPECT_EQ(surface_of(soup, Weld::kNone).piece_count, soup.face_count());
}

TEST(Surface, LeavesASlitOpenButClosesAnUnwrappedSphere) {
  Mesh lips = grid(7, 5, Wrap::kNone, [](Index i, Index j) { return Vec3{1.0 * i, 1.0 * j, 0}; });
  for (Index v = 16; v <= 18; ++v) {
    std::replace(lips.corners.begin() + 48, lips.corners.end(), v, static_cast<Index>(lips.vertex_count()));
    lips.positions.push_back(lips.positions[v]);
  }
  EXPECT_EQ(surface_of(lips).positions.size(), 38);
  EXPECT_THAT(joined(surface_of(lips).repairs), HasSubstr("1 closed slit"));
  EXPECT_EQ(surface_of(lips, Weld::kAll).positions.size(), 35);

  Mesh sphere = grid(9, 7, Wrap::kNone, [](Index i, Index j) {
    return rotation_about({0, 0, 1}, std::numbers::pi * i / 4) *
           (rotation_about({0, 1, 0}, std::numbers::pi * j / 6) * Vec3{0, 0, 1});
  });
  for (Index& v : sphere.corners) v = v < 9 ? 0 : std::min(v, 54U);
  EXPECT_EQ(surface_of(sphere).positions.size(), 8 * 5 + 2);
}

TEST(Surface, ClosedPiecesThatTouchStayApart) {
  Mesh pair = examples::lumpy_torus(100);
  append(pair, examples::lumpy_torus(100));
  EXPECT_EQ(surface_of(pair).piece_count, 2);
}

TEST(Surface, OrientsRandomWindingOutward) {
  const Mesh torus = examples::lumpy_torus(200);
  const Surface expected = surface_of(torus);
  Surface surface = expected;
  std::mt19937 random(5);
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    if (random() % 4 != 0) flip(surface, t);
  }
  orient_outward(surface);
  EXPECT_EQ(surface.triangles, expected.triangles);
}

TEST(Inspect, CountsEachKindOfTrouble) {
  Mesh mesh{.positions = {{0, 0, 0},
                          {1, 0, 0},
                          {0, 1, 0},
                          {0, -1, 0},
                          {0, 0, 1},
                          {5, 0, 0},
                          {6, 0, 0},
                          {7, 0, 0},
                          {0, 0, 0}}};
  for (const Triangle& t : {Triangle{0, 1, 2}, {1, 0, 3}, {0, 1, 4}, {5, 6, 7}, {6, 7, 5}}) mesh.add_face(t);
  const MeshReport report = inspect(mesh);
  EXPECT_EQ(report.components, 2);
  EXPECT_EQ(report.boundary_edges, 6);
  EXPECT_EQ(report.non_manifold_edges, 1);
  EXPECT_EQ(report.clashing_edges, 3);
  EXPECT_EQ(report.zero_area_faces, 2);
  EXPECT_EQ(report.repeated_faces, 1);
  EXPECT_EQ(report.unused_vertices, 1);
  EXPECT_EQ(report.duplicate_vertices, 1);
}

TEST(Validate, NamesWhatIsWrong) {
  Mesh mesh{.name = "cube", .positions = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}}};
  mesh.add_face({0, 1, 3});
  EXPECT_THAT(error_of([&] { validate(mesh); }), HasSubstr("cube: face 0 uses vertex 3"));
  mesh.corners[2] = 2;
  mesh.colors.resize(2);
  EXPECT_THAT(error_of([&] { validate(mesh); }), HasSubstr("colors has 2 entries"));
  mesh.positions[1].y = std::nan("");
  EXPECT_THAT(error_of([&] { validate(mesh); }), HasSubstr("vertex 1 is NaN"));
}

}  // namespace
}  // namespace pliant::test
