#include "mesh/triangle_index.hpp"

#include <random>

#include "support/support.hpp"

namespace pliant::test {
namespace {

struct Soup {
  std::vector<Vec3> positions;
  std::vector<Triangle> triangles;

  void add(const Vec3& a, const Vec3& b, const Vec3& c) {
    const auto first = static_cast<Index>(positions.size());
    positions.insert(positions.end(), {a, b, c});
    triangles.push_back({first, first + 1, first + 2});
  }

  [[nodiscard]] TriangleIndex::Hit nearest_by_trying_all(const Vec3& point, double reach,
                                                         const Vec3& facing) const {
    TriangleIndex::Hit best;
    for (Index t = 0; t < triangles.size(); ++t) {
      const Corners corners = corners_of(positions, triangles[t]);
      const Vec3 closest = corners.closest_point(point);
      const double distance = norm(closest - point);
      if (dot(corners.normal(), facing) >= 0 && distance <= reach && distance < best.distance) {
        best = {t, closest, distance};
      }
    }
    return best;
  }
};

TEST(TriangleIndex, FindsAFloorUnderACloudOfSpecks) {
  Soup soup;
  for (int i = 0; i < 200; ++i) {
    const Vec3 at{0.001 * i, 1, 0};
    soup.add(at, at + Vec3{0.001, 0, 0}, at + Vec3{0, 0, 0.001});
  }
  soup.add({-1, 0, -1}, {-1, 0, 1000}, {1000, 0, -1});
  const TriangleIndex index(soup.positions, soup.triangles);

  const TriangleIndex::Hit hit = index.nearest({0, 0.25, 0});
  EXPECT_EQ(hit.triangle, 200);
  EXPECT_EQ(hit.point, Vec3{});
  EXPECT_EQ(hit.distance, 0.25);
  EXPECT_EQ(index.nearest({0, 0.25, 0}, 0.25).triangle, 200);
  EXPECT_FALSE(index.nearest({0, 0.25, 0}, 0.24));
  // The floor faces up, and the specks down.
  EXPECT_EQ(index.nearest({0, 0.25, 0}, 1, {0, -1, 0}).triangle, 0);
  EXPECT_EQ(index.nearest({0, 0.99, 0}, 1, {0, 1, 0}).triangle, 200);
}

TEST(TriangleIndex, AgreesWithBruteForceOnVeryUnevenTriangles) {
  std::mt19937 random(5);
  std::uniform_real_distribution<double> real(-1, 1);
  const auto direction = [&] { return Vec3{real(random), real(random), real(random)}; };
  for (const auto& [count, scale] :
       {std::pair{1, 1.0}, {2, 1.0}, {3, 1.0}, {600, 1.0}, {600, 1e-20}, {600, 1e20}}) {
    // Sides from 1e-5 to 10 times the scene's, with needles, and triangles that have shrunk to a line.
    const auto side = [&, size = scale] { return size * std::pow(10, 3 * real(random) - 2) * direction(); };
    Soup soup;
    for (int t = 0; t < count; ++t) {
      const Vec3 a = scale * (direction() + Vec3{50, 0, 0});
      soup.add(a, a + side(), t % 50 == 49 ? a : a + side());
    }
    const TriangleIndex index(soup.positions, soup.triangles);
    for (int query = 0; query < 300; ++query) {
      const Vec3 point = soup.positions[random() % soup.positions.size()] + side();
      const double reach = query % 3 == 0 ? 0.01 * scale : TriangleIndex::kAnyDistance;
      const Vec3 facing = query % 2 == 0 ? direction() : Vec3{};
      const TriangleIndex::Hit expected = soup.nearest_by_trying_all(point, reach, facing);
      const TriangleIndex::Hit hit = index.nearest(point, reach, facing);
      ASSERT_EQ(hit.triangle, expected.triangle) << count << " triangles at " << scale << ", query " << query;
      ASSERT_EQ(hit.point, expected.point);
      ASSERT_EQ(hit.distance, expected.distance);
    }
  }
}

TEST(TriangleIndex, ATieGoesToTheNearestCentreAndThenToTheFirst) {
  Soup soup;
  for (const double size : {9.0, 5.0, 1.0, 1.0, 7.0}) soup.add({}, {size, 0, 0}, {0, size, 0});
  const TriangleIndex index(soup.positions, soup.triangles);
  EXPECT_EQ(index.nearest({-1, -1, 1}).triangle, 2);
  EXPECT_EQ(index.nearest({}).triangle, 2);
}

TEST(TriangleIndex, TheLastBitsOfAPointDoNotChooseItsTriangle) {
  std::mt19937 random(3);
  std::uniform_real_distribution<double> real(-1, 1);
  const auto direction = [&] { return Vec3{real(random), real(random), real(random)}; };
  for (int trial = 0; trial < 50; ++trial) {
    // A roof, whose ridge is as near on both sides. Its halves are alike, or the second is the smaller.
    const Affine place{rotation_about(direction(), 3 * real(random)), 10 * direction()};
    const double width = trial % 2 == 0 ? 1 : 0.5;
    Soup soup;
    soup.add(place({0, 0, 0}), place({0, 0, 1}), place({1, -1, 0.5}));
    soup.add(place({0, 0, 1}), place({0, 0, 0}), place({-width, -width, 0.5}));
    const TriangleIndex index(soup.positions, soup.triangles);
    for (int query = 0; query < 20; ++query) {
      const Vec3 point = place({0, 0.1 * (query % 4), 0.4}) + 1e-11 * direction();
      ASSERT_EQ(index.nearest(point).triangle, trial % 2) << "trial " << trial << ", query " << query;
    }
  }
}

TEST(TriangleIndex, WithNoTrianglesFindsNone) { EXPECT_FALSE(TriangleIndex({}, {}).nearest({})); }

}  // namespace
}  // namespace pliant::test
