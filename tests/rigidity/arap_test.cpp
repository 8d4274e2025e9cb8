#include <complex>
#include <numbers>

#include "support/support.hpp"

namespace pliant::test {
namespace {

PLIANT_ON_EACH_BACKEND(Araps);

constexpr double kQuarterTurn = std::numbers::pi / 2;

/// The square tube with two rings held at each end, the top ones moved.
struct HeldTube {
  explicit HeldTube(const Similarity& top) {
    for (Index v = 0; v < mesh.vertex_count(); ++v) {
      if (v / 24 < 2) handles.add_key(v, mesh.positions[v]);
      if (v / 24 > 22) handles.add_key(v, top(mesh.positions[v]));
    }
  }

  [[nodiscard]] Solved solve(RigidityOptions options, const Execution& execution) const {
    options.handles = handles.vertices();
    return solved(ArapWorkspace(Arap(mesh, options), execution), handles.sample(), mesh.vertex_count());
  }

  Mesh mesh = examples::square_tube();
  Handles handles;
};

HeldTube bent_tube() {
  const Mat3 turn = rotation_about({0, 1, 0}, kQuarterTurn);
  const double radius = 4 / kQuarterTurn;
  return HeldTube({turn, 1, Vec3{radius, 0, radius} - turn * Vec3{0, 0, 4}});
}

TEST_P(Araps, TheTwistedTubeOfFigure2) {
  const HeldTube tube({rotation_about({0, 0, 1}, kQuarterTurn)});
  for (const auto& [lower, degrees] : {std::pair{0.2, 85}, {0.4, 71}, {0.7, 56}, {1.0, 45}, {1.5, 33}}) {
    std::vector<double> painted;
    painted.reserve(tube.mesh.vertex_count());
    for (Index v = 0; v < tube.mesh.vertex_count(); ++v) painted.push_back(v / 24 < 12 ? lower : 1);
    const Animation result =
        tube.solve({.rigidity = painted, .rigidity_scale = 1, .local_iterations = 50, .tolerance = 0},
                   execution())
            .frames;
    std::complex<double> turn;
    for (Index v = 12 * 24; v < 13 * 24; ++v) {
      turn += std::complex(result.frame(0)[v].x, result.frame(0)[v].y) *
              std::complex(tube.mesh.positions[v].x, -tube.mesh.positions[v].y);
    }
    EXPECT_NEAR(std::arg(turn) * 90 / kQuarterTurn, degrees, 1) << lower;
  }
}

TEST_P(Araps, MomentumNeedsAThirdOfTheIterations) {
  const HeldTube tube = bent_tube();
  const auto solve = [&](bool accelerate, double tolerance, const Execution& on) {
    return tube.solve({.rigidity_scale = 0.4,
                       .iterations = 5000,
                       .local_iterations = 1,
                       .tolerance = tolerance,
                       .accelerate = accelerate},
                      on);
  };
  const Solved plain = solve(false, 1e-6, {Backend::kCpu});
  const Solved fast = solve(true, 1e-6, execution());
  ASSERT_TRUE(plain.reports[0].converged && fast.reports[0].converged);
  EXPECT_LE(3 * fast.reports[0].iterations, plain.reports[0].iterations);
  EXPECT_LT(distance(fast.frames.positions(), solve(false, 1e-10, {Backend::kReference}).frames.positions(),
                     diagonal(tube.mesh.positions)),
            1e-4);
}

TEST_P(Araps, HandlesAreMetExactlyAndAShortSolveSaysSo) {
  const HeldTube tube = bent_tube();
  const Solved result = tube.solve({.iterations = 3}, execution());
  const Animation given = tube.handles.sample();
  for (std::size_t h = 0; h < given.vertex_count(); ++h) {
    EXPECT_EQ(result.frames.frame(0)[tube.handles.vertices()[h]], given.frame(0)[h]);
  }
  EXPECT_FALSE(result.reports[0].converged);
  EXPECT_EQ(result.reports[0].iterations, 3);
}

TEST_P(Araps, HandlesMovedRigidlyCarryEverythingAlong) {
  Mesh mesh = examples::lumpy_torus(150);
  append(mesh, mapped(examples::lumpy_torus(30), Similarity{.scale = 0.1, .translation = {1.3, 0, 0.6}}));
  mesh.positions.push_back({0, 2, 0});
  const Arap arap(mesh, {.handles = {0, 40, 95}});
  EXPECT_THAT(joined(arap.notes()), HasSubstr("1 loose piece will follow"));
  const Mesh moved = mapped(mesh, Similarity{rotation_about({1, 1, 0}, std::numbers::pi), 1, {1e4, 0, 0}});
  Animation handles;
  handles.add_frame(std::array{moved.positions[0], moved.positions[40], moved.positions[95]});
  EXPECT_LT(distance(arap.apply(handles, execution()).frame(0), moved.positions, 4), 1e-5);
}

TEST_P(Araps, EveryVertexMayBeAHandle) {
  Mesh mesh{.positions = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}}};
  mesh.add_face({0, 1, 2});
  const Animation moved = examples::wobble(mesh, 2);
  EXPECT_EQ(
      distance(
          Arap(mesh, {.handles = {0, 1, 2}, .solver = Solver::kCg}).apply(moved, execution()).positions(),
          moved.positions()),
      0);
}

TEST_P(Araps, ConjugateGradientsMatchCholesky) {
  const HeldTube tube = bent_tube();
  const Solved cg = tube.solve({.iterations = 8, .solver = Solver::kCg}, execution());
  EXPECT_GT(cg.reports[0].cg_iterations, 8);
  EXPECT_FALSE(cg.reports[0].cg_failed);
  EXPECT_LT(
      distance(cg.frames.positions(),
               tube.solve({.iterations = 8, .solver = Solver::kCholesky}, execution()).frames.positions(), 4),
      1e-5);
}

TEST_P(Araps, ConjugateGradientsHoldUpWhereAStiffPartRidesOnASoftOne) {
  const Mesh tube = examples::square_tube();
  std::vector<double> painted;
  painted.reserve(tube.vertex_count());
  for (const Vec3& p : tube.positions) painted.push_back(p.z > 3 ? 1e4 : 0);
  const auto solve = [&](Solver solver, const Execution& on) {
    const Transfer transfer(tube, tube, correspond(tube, tube),
                            {.rigidity = painted, .handles = {0}, .iterations = 3, .solver = solver});
    return transfer.apply(examples::wobble(tube, 1), on);
  };
  EXPECT_LT(distance(solve(Solver::kCg, execution()).positions(),
                     solve(Solver::kCholesky, {Backend::kReference}).positions(), 4),
            1e-4);
}

TEST_P(Araps, ALayerBendsWithTheSurfaceThatItHugs) {
  HeldTube tube = bent_tube();
  append(tube.mesh, mapped(tube.mesh, [](const Vec3& p) { return Vec3{1.02 * p.x, 1.02 * p.y, p.z}; }));
  const Animation result = tube.solve({.iterations = 10}, execution()).frames;
  EXPECT_LT(distance(result.frame(0).first(600), result.frame(0).last(600)), 0.015);
}

TEST(Arap, HandlesThatWouldTearASeamAreNamed) {
  Mesh mesh{.positions = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}}};
  mesh.add_face({0, 1, 2});
  mesh.add_face({3, 4, 5});
  Animation handles;
  handles.add_frame(std::array{Vec3{1, 0, 0}, Vec3{1, 0, 1}});
  EXPECT_THAT(
      error_of([&] { std::ignore = Arap(mesh, {.handles = {1, 3}}).apply(handles, {Backend::kCpu}); }),
      HasSubstr("vertices 1 and 3 are joined by a seam"));
}

TEST(Multigrid, IterationsBarelyGrowWithTheMesh) {
  const auto iterations = [](std::size_t vertices) {
    const Mesh mesh = examples::lumpy_torus(vertices);
    const Animation pose = examples::wobble(mesh, 1);
    const Solved result =
        solved(TransferWorkspace(Transfer(mesh, mesh, correspond(mesh, mesh), {.solver = Solver::kCg}),
                                 {Backend::kCpu}),
               pose, mesh.vertex_count());
    EXPECT_LT(distance(result.frames.positions(), pose.positions(), 4), 1e-5);
    return result.reports[0].cg_iterations;
  };
  EXPECT_LE(iterations(60'000), 2 * iterations(6'000));
}

TEST(Handles, AreLinearBetweenKeysAndStillOutsideThem) {
  Handles handles;
  handles.add_key(7, {0, 0, 0}, 2);
  handles.add_key(7, {4, 8, 0}, 6);
  EXPECT_EQ(handles.frame_count(), 7);
  const Animation frames = handles.sample(1, 8);
  EXPECT_EQ(frames.frame(0)[0], (Vec3{0, 0, 0}));
  EXPECT_EQ(frames.frame(2)[0], (Vec3{1, 2, 0}));
  EXPECT_EQ(frames.frame(7)[0], (Vec3{4, 8, 0}));
  EXPECT_THAT(error_of([&] { handles.add_key(7, {1, 1, 1}, 6); }), HasSubstr("two different positions"));
}

}  // namespace
}  // namespace pliant::test
