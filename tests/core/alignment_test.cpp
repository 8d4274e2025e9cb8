#include "core/similarity.hpp"

#include "support/support.hpp"

namespace pliant::test {
namespace {

TEST(Alignment, RecoversAnExactSimilarity) {
  const Mesh from = examples::lumpy_torus(100);
  const Similarity truth{rotation_about({1, 2, -1}, 0.2), 40, {5, -6, 7}};
  const Similarity found =
      fit_alignment(from.positions, mapped(from, truth).positions).value_or(Similarity{});
  EXPECT_LT(distance(mapped(from, found).positions, mapped(from, truth).positions), 1e-10);
}

TEST(Alignment, UnlikeShapesDifferByQuarterTurnsOnly) {
  const Mesh from = examples::lumpy_torus(100);
  const Mesh to = mapped(from, [](const Vec3& p) { return Vec3{p.x + 0.3 * p.y, -2 * p.z, 0.6 * p.y}; });
  EXPECT_EQ(fit_alignment(from.positions, to.positions).value_or(Similarity{}).rotation,
            (Mat3{{1, 0, 0}, {0, 0, -1}, {0, 1, 0}}));
}

TEST(Alignment, PointsOnALineFixNoRotation) {
  const std::vector<Vec3> line{{0, 0, 0}, {1, 1, 1}, {3, 3, 3}};
  EXPECT_FALSE(fit_rotation(line, line));
}

}  // namespace
}  // namespace pliant::test
