// Pulls by handles, whose soft modes take a hundred iterations and more to settle.

#include <numbers>
#include <numeric>

#include "support/support.hpp"

namespace pliant::test {
namespace {

PLIANT_ON_EACH_BACKEND(LongSolves);

/// A round tube that is held by its first two rings, and pulled sideways by one vertex a third of the way
/// along. The rest of it swings freely. `roughness` moves each vertex along it, by up to that share of a
/// ring's width.
struct Limb {
  Limb(Index around, Index along, double its_length, double roughness = 0)
      : length(its_length),
        mesh(grid(around, along, Wrap::kAround,
                  [&](Index i, Index j) {
                    const double angle = 2 * std::numbers::pi * i / around;
                    const double ring = j + roughness * std::sin(1.7 * i * i + 2.3 * j * j);
                    return Vec3{std::cos(angle) / 2, std::sin(angle) / 2, length * ring / (along - 1)};
                  })),
        handles(std::size_t{2} * around) {
    std::iota(handles.begin(), handles.end(), Index{0});
    handles.push_back(along / 3 * around);
  }

  /// A frame for each pull, which is a share of the length.
  [[nodiscard]] Solved solve(std::initializer_list<double> pulls, RigidityOptions options,
                             const Execution& execution) const {
    options.handles = handles;
    Animation frames;
    std::vector<Vec3> positions(handles.size());
    for (const double pull : pulls) {
      std::ranges::transform(handles, positions.begin(), [&](Index v) { return mesh.positions[v]; });
      positions.back().x += pull * length;
      frames.add_frame(positions);
    }
    return solved(ArapWorkspace(Arap(mesh, options), execution), frames, mesh.vertex_count());
  }

  /// How far the first frame is from where the solve ends, as a share of the length.
  [[nodiscard]] double error(const Solved& result, double pull, int passes = 4) const {
    const Solved exact = solve({pull}, {.iterations = 5000, .local_iterations = passes, .tolerance = 1e-9},
                               {Backend::kReference});
    EXPECT_TRUE(exact.reports[0].converged);
    return distance(result.frames.frame(0), exact.frames.frame(0), length);
  }

  double length;
  Mesh mesh;
  std::vector<Index> handles;
};

TEST_P(LongSolves, APullConvergesByDefaultAndNotAtTheTurnOfASwing) {
  const Limb limb(8, 100, 30);
  const Solved result = limb.solve({0.2}, {}, execution());
  EXPECT_TRUE(result.reports[0].converged);
  EXPECT_GT(result.reports[0].iterations, 50);
  EXPECT_LT(limb.error(result, 0.2), 2e-3);
}

TEST_P(LongSolves, ALagSpeedsUpTheSoftModes) {
  const Limb limb(12, 60, 10);
  EXPECT_LT(limb.error(limb.solve({0.1}, {.iterations = 60, .tolerance = 0}, execution()), 0.1), 3e-4);
}

TEST_P(LongSolves, AnOddNumberOfPassesConverges) {
  const Limb limb(24, 20, 6, 0.45);
  for (const int passes : {1, 3}) {
    const Solved result = limb.solve({0.2}, {.rigidity_scale = 2, .local_iterations = passes}, execution());
    ASSERT_TRUE(result.reports[0].converged) << passes;
    EXPECT_LT(limb.error(result, 0.2, passes), 1e-2)
        << passes << " passes; an unstable solve is off by tenths";
  }
}

TEST_P(LongSolves, AFrameEndsAsItDoesAloneAndAsTheReferenceDoes) {
  const Limb limb(8, 30, 10);
  const Solved together = limb.solve({0.01, 0.2, 0.3}, {}, execution());
  const Solved alone = limb.solve({0.2}, {}, execution());
  ASSERT_GT(alone.reports[0].iterations, std::max(30, together.reports[0].iterations));
  EXPECT_EQ(together.reports[1].iterations, alone.reports[0].iterations);
  EXPECT_EQ(distance(together.frames.frame(1), alone.frames.frame(0)), 0);
  EXPECT_LT(distance(alone.frames.frame(0), limb.solve({0.2}, {}, {Backend::kReference}).frames.frame(0),
                     limb.length),
            1e-4);
}

TEST(MostIterations, AreMoreOnlyWithHandlesAndATolerance) {
  EXPECT_EQ(most_iterations({}), 50);
  EXPECT_EQ(most_iterations({.handles = {0}}), 500);
  const Limb limb(8, 100, 30);
  for (const RigidityOptions& options :
       {RigidityOptions{.tolerance = 0}, RigidityOptions{.iterations = 50}}) {
    EXPECT_EQ(limb.solve({0.2}, options, {Backend::kCpu}).reports[0].iterations, 50);
  }
}

}  // namespace
}  // namespace pliant::test
