// The fast backends against the reference, and against themselves.

#include <hwy/targets.h>

#include "support/support.hpp"

namespace pliant::test {
namespace {

using FastBackend = OnEachBackend;
INSTANTIATE_TEST_SUITE_P(On, FastBackend, ::testing::Values(Backend::kCpu, Backend::kCuda),
                         [](const auto& each) { return std::string(to_string(each.param)); });

Transfer torus_transfer(const RigidityOptions& options) {
  const Mesh source = examples::lumpy_torus(130, 0.1);
  const Mesh target = examples::lumpy_torus(130, 0.35);
  return {source, target, correspond(source, target), options};
}

Animation torus_poses(std::size_t frames) {
  return examples::wobble(examples::lumpy_torus(130, 0.1), frames);
}

TEST_P(FastBackend, MatchesTheReference) {
  for (const double rigidity : {0.0, 1.0}) {
    const Transfer transfer = torus_transfer({.rigidity = rigidity});
    for (const std::size_t frames : {1, 17, 100}) {
      const Animation poses = torus_poses(frames);
      EXPECT_LT(distance(transfer.apply(poses, execution()).positions(),
                         transfer.apply(poses, {Backend::kReference}).positions(), 4),
                1e-4)
          << frames << " frames, rigidity " << rigidity;
    }
  }
}

TEST_P(FastBackend, MatchesTheReferenceForAnyNumberOfPasses) {
  for (int passes = 0; passes <= 3; ++passes) {
    const Transfer transfer =
        torus_transfer({.rigidity = 1.0, .iterations = 4, .local_iterations = passes, .tolerance = 0});
    EXPECT_LT(distance(transfer.apply(torus_poses(2), execution()).positions(),
                       transfer.apply(torus_poses(2), {Backend::kReference}).positions(), 4),
              1e-5);
  }
}

TEST_P(FastBackend, AFramesBitsDependOnNothingElse) {
  for (const Solver solver : {Solver::kCholesky, Solver::kCg}) {
    const Transfer transfer = torus_transfer({.rigidity = 1.0, .tolerance = 3e-4, .solver = solver});
    const Animation poses = torus_poses(35);
    TransferWorkspace workspace(transfer, execution());
    const Solved batch = solved(workspace, poses, poses.vertex_count());
    const auto by_iterations = [](const FrameReport& a, const FrameReport& b) {
      return a.iterations < b.iterations;
    };
    const auto [least, most] = std::minmax_element(batch.reports.begin(), batch.reports.end(), by_iterations);
    ASSERT_LT(least->iterations, most->iterations) << "the frames must stop at different times";

    for (const std::size_t f : {0, 15, 16, 34}) {
      Animation alone;
      alone.add_frame(poses.frame(f));
      EXPECT_EQ(distance(transfer.apply(alone, execution()).frame(0), batch.frames.frame(f)), 0);
      EXPECT_EQ(
          distance(solved(workspace, alone, poses.vertex_count()).frames.frame(0), batch.frames.frame(f)), 0);
    }
    EXPECT_EQ(
        distance(transfer.apply(poses, {.backend = GetParam(), .threads = 1, .memory = 300'000}).positions(),
                 batch.frames.positions()),
        0);
  }
}

TEST(Cpu, ASingleFrameHasItsBatchsBitsOnAnyThreadsAndVectors) {
  // Large enough to be cut into parts for the threads, and with a last block that is not full.
  const Mesh source = examples::lumpy_torus(9000, 0.1);
  const Mesh target = examples::lumpy_torus(9000, 0.35);
  const Animation poses = examples::wobble(source, 2);
  Animation alone;
  alone.add_frame(poses.frame(1));
  for (const RigidityOptions& options :
       {RigidityOptions{}, RigidityOptions{.rigidity = 1.0, .iterations = 4, .tolerance = 0},
        RigidityOptions{.rigidity = 1.0,
                        .iterations = 2,
                        .local_iterations = 0,
                        .tolerance = 0,
                        .solver = Solver::kCg}}) {
    const Transfer transfer(source, target, correspond(source, target), options);
    for (const auto set : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(set);
      // More threads would each take a frame.
      const Animation batch = transfer.apply(poses, {.backend = Backend::kCpu, .threads = 1});
      EXPECT_EQ(distance(transfer.apply(poses, {Backend::kCpu}).positions(), batch.positions()), 0);
      for (const unsigned threads : {1, 2, 7}) {
        EXPECT_EQ(distance(transfer.apply(alone, {.backend = Backend::kCpu, .threads = threads}).frame(0),
                           batch.frame(1)),
                  0)
            << hwy::TargetName(set) << " on " << threads;
      }
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

TEST(Cpu, EveryInstructionSetMatchesTheReference) {
  const std::vector<checks::Check> all = checks::rigidity_checks();
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const checks::Check& check : all) {
      if (check.cuda_only) continue;
      EXPECT_LE(check.error({Backend::kCpu}), check.tolerance)
          << hwy::TargetName(target) << ": " << check.name;
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Workspace, ChunksShrinkWithTheMemoryAllowed) {
  const Transfer transfer = torus_transfer({.rigidity = 1.0});
  const auto chunk = [&](std::size_t memory) {
    return TransferWorkspace(transfer, {.backend = Backend::kCpu, .memory = memory}).chunk_frames();
  };
  EXPECT_GE(chunk(1), 1);
  EXPECT_LE(chunk(1), 4);
  EXPECT_GT(chunk(1U << 30U), chunk(1));
}

TEST(Selftest, ItsMeasureSeesAMismatch) {
  const std::vector<Vec3> a{{0, 0, 0}, {1, 0, 0}};
  EXPECT_EQ(distance(a, std::vector<Vec3>{{0, 0, 0}, {1, 3, 4}}, 10), 0.5);
  EXPECT_TRUE(std::isinf(distance(a, std::vector<Vec3>{{std::nan(""), 0, 0}, {1, 0, 0}})));
  EXPECT_TRUE(std::isinf(distance(a, {})));
}

}  // namespace
}  // namespace pliant::test
