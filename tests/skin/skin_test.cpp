// Skins against the bones that made their frames.

#include <random>

#include "core/similarity.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

/// The tube as a chain of three bones, which meet at z = 1.3 and 2.7 and are turned at random.
Animation chain(const Mesh& tube, std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  const auto about = [&](const Vec3& pivot) {
    const Mat3 turn = rotation_about({normal(random), normal(random), normal(random)}, 0.7);
    return Affine{turn, pivot - turn * pivot};
  };
  const Vec3 middle = centroid(tube.positions);
  Animation frames(tube.vertex_count(), count);
  for (std::size_t f = 0; f < count; ++f) {
    const Affine trunk = about({normal(random), normal(random), normal(random)});
    const Affine low = trunk * about({middle.x, middle.y, 1.3});
    const Affine high = trunk * about({middle.x, middle.y, 2.7});
    std::ranges::transform(tube.positions, frames.frame(f).begin(), [&](const Vec3& p) {
      const double down = std::clamp((1.6 - p.z) / 0.6, 0.0, 1.0);
      const double up = std::clamp((p.z - 2.4) / 0.6, 0.0, 1.0);
      return down * low(p) + (1 - down - up) * trunk(p) + up * high(p);
    });
  }
  return frames;
}

std::vector<Affine> poses_of(const Skin& skin, const Animation& frames, const Execution& execution) {
  std::vector<Affine> poses(frames.frame_count() * skin.joints.size());
  SkinWorkspace(skin, execution).apply(frames.view(), poses);
  return poses;
}

PLIANT_ON_EACH_BACKEND(Skins);

TEST_P(Skins, AChainIsFoundAgainWithItsJoints) {
  const Mesh tube = examples::square_tube();
  const Vec3 middle = centroid(tube.positions);
  const Skin skin = fit_skin(tube, chain(tube, 9, 1).view(), 3, execution());
  ASSERT_EQ(skin.joints.size(), 3);
  EXPECT_EQ(skin.joints[0].parent, kNoIndex);
  const auto [low, high] = std::minmax({skin.joints[1], skin.joints[2]}, [](const auto& a, const auto& b) {
    return a.position.z < b.position.z;
  });
  EXPECT_EQ(low.parent, 0);
  EXPECT_EQ(high.parent, 0);
  EXPECT_LT(norm(low.position - Vec3{middle.x, middle.y, 1.3}), 0.05);
  EXPECT_LT(norm(high.position - Vec3{middle.x, middle.y, 2.7}), 0.05);
  // These are frames that it has not seen.
  const Animation others = chain(tube, 5, 2);
  EXPECT_LT(distance(skin.play(poses_of(skin, others, execution())).positions(), others.positions(), 4),
            2e-3);
}

TEST_P(Skins, AFramesPosesAreRigidAndDoNotDependOnItsBatch) {
  const Mesh ring = examples::lumpy_torus(200);
  const Animation frames = examples::wobble(ring, 19);
  const Skin skin = fit_skin(ring, frames.view(), 4, {.backend = Backend::kCpu});
  const std::vector<Affine> all = poses_of(skin, frames, execution());
  Animation last;
  last.add_frame(frames.frame(18));
  EXPECT_EQ(distance(skin.play(poses_of(skin, last, execution())).frame(0), skin.play(all).frame(18)), 0);
  for (const Affine& pose : all) {
    const Mat3 square = transpose(pose.linear) * pose.linear;
    EXPECT_LT(distance(std::array{square.x, square.y, square.z}, std::array{Mat3{}.x, Mat3{}.y, Mat3{}.z}),
              1e-5);
    EXPECT_GT(determinant(pose.linear), 0);
  }
}

TEST(Skin, WeightsAreConvexAndParentsComeFirstInAnyUnitsAndPlace) {
  for (const unsigned seed : {1U, 2U, 3U, 4U}) {
    const double scale = std::pow(100.0, static_cast<double>(seed) - 2);
    const Similarity place{quarter_turns()[5 * seed], scale, scale * Vec3{300, -20, 7}};
    const Mesh ring = examples::lumpy_torus(300 * seed * seed);
    Animation frames = examples::wobble(ring, 2 + 3 * seed);
    std::ranges::transform(frames.positions(), frames.positions().begin(), place);
    const Skin skin = fit_skin(mapped(ring, place), frames.view(), 5 * seed);
    EXPECT_LE(skin.joints.size(), 5 * seed);
    for (Index j = 1; j < skin.joints.size(); ++j) EXPECT_LT(skin.joints[j].parent, j);
    for (const auto& [bones, weights] : skin.influences) {
      EXPECT_TRUE(std::ranges::is_sorted(weights, std::greater()) && weights[3] >= 0);
      EXPECT_NEAR(weights[0] + weights[1] + weights[2] + weights[3], 1, 1e-12);
    }
    EXPECT_LT(
        distance(skin.play(poses_of(skin, frames, {})).positions(), frames.positions(), diagonal(skin.rest)),
        0.05);
  }
}

TEST(Skin, ARigidMotionNeedsOneBone) {
  const Mesh ring = examples::lumpy_torus(200);
  const Animation frames =
      frames_of({ring, mapped(ring, Similarity{rotation_about({1, 2, 3}, 3), 1, {4, 5, 6}})});
  const Skin skin = fit_skin(ring, frames.view(), 8);
  EXPECT_EQ(skin.joints.size(), 1);
  EXPECT_LT(distance(skin.play(poses_of(skin, frames, {})).positions(), frames.positions()), 1e-5);
}

TEST(Skin, BadArgumentsAreNamed) {
  const Mesh ring = examples::lumpy_torus(200);
  Animation frames = examples::wobble(ring, 2);
  EXPECT_THAT(error_of([&] { fit_skin(ring, frames.view(), 0); }), HasSubstr("1 to 256 bones, not 0"));
  EXPECT_THAT(error_of([&] { fit_skin(ring, frames.view(), 257); }), HasSubstr("not 257"));
  EXPECT_THAT(error_of([&] { fit_skin(examples::square_tube(), frames.view(), 2); }), HasSubstr("600"));
  Skin skin = fit_skin(ring, frames.view(), 2);
  EXPECT_THAT(error_of([&] { SkinWorkspace(skin).apply(frames.view(), {}); }), HasSubstr("room for 4 poses"));
  skin.influences[7].weights[0] += 0.5;
  EXPECT_THAT(error_of([&] { SkinWorkspace{skin}; }), HasSubstr("vertex 7"));
  frames.frame(1)[3].x = NAN;
  EXPECT_THAT(error_of([&] { fit_skin(ring, frames.view(), 2); }), HasSubstr("frame 1"));
}

}  // namespace
}  // namespace pliant::test
