#include "pairing/counterparts.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

/// What a point at the origin that faces up finds, over a sheet that faces down and one at `depth` that faces
/// up.
TriangleIndex::Hit behind_a_sheet(double depth, double reach) {
  const std::vector<Vec3> positions{{-1, -0.01, -1},  {2, -0.01, -1},  {-1, -0.01, 2},
                                    {-1, -depth, -1}, {2, -depth, -1}, {-1, -depth, 2}};
  const std::vector<Triangle> triangles{{0, 1, 2}, {3, 5, 4}};
  const Surface sheets = make_surface("the sheets", positions, triangles, Weld::kNone);
  return pairing::Counterparts(sheets, {1, 1}).find({}, {0, 1, 0}, reach);
}

TEST(Counterpart, LiesPastAThinWallButNotFarBehindOne) {
  EXPECT_EQ(behind_a_sheet(0.005, 0.1).triangle, 1);
  EXPECT_EQ(behind_a_sheet(0.02, 0.1).triangle, 1);
  EXPECT_FALSE(behind_a_sheet(0.02, 0.015));
  EXPECT_FALSE(behind_a_sheet(0.05, 0.1));
}

}  // namespace
}  // namespace pliant::test
