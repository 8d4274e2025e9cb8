// The CUDA backend under the emulator. This file is built plain, with the race check, and with sanitizers.

#include <numeric>

#include "checks/bench.hpp"
#include "cuda/conveyor.hpp"
#include "devices.hpp"
#include "emulator/emulator.hpp"
#include "examples/drawings.hpp"
#include "examples/lattices.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

constexpr Execution kCuda{.backend = Backend::kCuda};

class Cuda : public ::testing::Test {
 protected:
  Cuda() { emulator::reset(); }
  ~Cuda() override { emulator::reset(); }

  [[nodiscard]] Transfer transfer(const RigidityOptions& options) const {
    return {source, target, correspond(source, target), options};
  }

  Mesh source = examples::lumpy_torus(100, 0.1);
  Mesh target = examples::lumpy_torus(100, 0.3);
};

TEST_F(Cuda, EveryKernelMatchesTheReference) {
  const std::vector<checks::Check> all = checks::all_checks();
  const std::vector<checks::Candidate> candidates = checks::candidates(kCuda);
  ASSERT_EQ(candidates.size(), 2);
  for (const auto& [label, execution, emulated] : candidates) {
    for (const checks::Check& check : all) {
      EXPECT_LE(check.error(execution), check.tolerance) << label << ": " << check.name;
    }
  }
  EXPECT_EQ(emulator::counters().live_allocations, 0);
}

TEST_F(Cuda, ThreadOrderChangesNoBit) {
  const Animation poses = examples::wobble(source, 3);
  for (const Solver solver : {Solver::kCholesky, Solver::kCg}) {
    const Transfer job = transfer({.rigidity = 1.0, .iterations = 3, .solver = solver});
    const Animation first = job.apply(poses, kCuda);
    for (std::uint32_t seed = 2; seed <= 4; ++seed) {
      emulator::reset({.seed = seed});
      EXPECT_EQ(distance(job.apply(poses, kCuda).positions(), first.positions()), 0);
    }
  }
}

TEST_F(Cuda, ALargeFactorHasFewLevels) {
  const Mesh large = examples::lumpy_torus(17'000);
  const Animation pose = examples::wobble(large, 1);
  // With one solve there is no second one to hide an error in the first.
  const Transfer job(large, large, correspond(large, large), {.iterations = 1});
  EXPECT_LT(distance(job.apply(pose, kCuda).positions(), pose.positions(), diagonal(large.positions)), 1e-4);
  EXPECT_LT(emulator::counters().launches, 50) << "row by row, the solve alone has a thousand levels";
}

TEST_F(Cuda, IterationsNeverDrainTheStream) {
  const Animation poses = examples::wobble(source, 2);
  const auto waits = [&](int iterations) {
    emulator::reset();
    std::ignore = transfer({.rigidity = 1.0, .iterations = iterations, .tolerance = 0, .solver = Solver::kCg})
                      .apply(poses, kCuda);
    return emulator::counters().stream_waits;
  };
  EXPECT_EQ(waits(6), waits(2));
}

TEST_F(Cuda, AnIterationIsOneReplay) {
  const Animation poses = examples::wobble(source, 2);
  const auto run = [&](int iterations) {
    emulator::reset();
    std::ignore = transfer({.rigidity = 1.0, .iterations = iterations, .tolerance = 0}).apply(poses, kCuda);
    return emulator::counters();
  };
  const emulator::Counters few = run(3);
  const emulator::Counters many = run(8);
  EXPECT_EQ(many.replays, 8);
  EXPECT_EQ(many.launches - many.replayed_launches, few.launches - few.replayed_launches);
  EXPECT_EQ(many.graphs, 3) << "the first iteration has no local step, and the last no momentum";
}

TEST_F(Cuda, AFrameHasTheSameBitsInABatchOfAnyWidth) {
  source = examples::lumpy_torus(600, 0.1);
  target = examples::lumpy_torus(600, 0.3);
  const Animation poses = examples::wobble(source, 33);
  for (const Solver solver : {Solver::kCholesky, Solver::kCg}) {
    const Transfer job = transfer(
        {.rigidity = 3.0, .iterations = solver == Solver::kCg ? 1 : 3, .tolerance = 0, .solver = solver});
    const Animation wide = job.apply(poses, kCuda);
    for (const std::size_t width : {1, 2, 3, 7, 16}) {
      Animation some;
      for (std::size_t f = 0; f < width; ++f) some.add_frame(poses.frame(32 - f));
      const Animation narrow = job.apply(some, kCuda);
      for (std::size_t f = 0; f < width; ++f) {
        EXPECT_EQ(distance(narrow.frame(f), wide.frame(32 - f)), 0) << "frame " << f << " of " << width;
      }
    }
  }
}

TEST_F(Cuda, ConvergedFramesEndTheLaunches) {
  std::ignore = transfer({.rigidity = 1.0, .iterations = 100'000}).apply(examples::wobble(source, 2), kCuda);
  EXPECT_LT(emulator::counters().launches, 1000);
}

TEST_F(Cuda, RunsWithoutCusparse) {
  emulator::reset({.cusparse_installed = false});
  const Animation poses = examples::wobble(source, 3);
  const Transfer job = transfer({.solver = Solver::kCg});
  EXPECT_LT(
      distance(job.apply(poses, kCuda).positions(), job.apply(poses, {Backend::kReference}).positions(), 4),
      1e-5);
}

TEST_F(Cuda, SecondDeviceAndSeveralStreamsGiveTheSameBits) {
  emulator::reset({.device_count = 2});
  const Animation poses = examples::wobble(source, 9);
  const Transfer job = transfer({.rigidity = 1.0, .iterations = 2});
  EXPECT_EQ(
      distance(job.apply(poses, {.backend = Backend::kCuda, .memory = 200'000, .device = 1}).positions(),
               job.apply(poses, kCuda).positions()),
      0);
  EXPECT_THAT(
      error_of<BackendUnavailable>([&] { resolve_backend({.backend = Backend::kCuda, .device = 2}); }),
      HasSubstr("no CUDA device 2"));
}

TEST_F(Cuda, AnyFailedAllocationIsATypedErrorAndLeaksNothing) {
  const Animation poses = examples::wobble(source, 1);
  const Transfer job = transfer({.rigidity = 1.0, .iterations = 1});
  std::size_t allowed = 0;
  for (;; ++allowed) {
    emulator::reset({.allocations_left = allowed});
    try {
      std::ignore = job.apply(poses, kCuda);
      break;
    } catch (const OutOfDeviceMemory&) {
      ASSERT_EQ(emulator::counters().live_allocations, 0);
    }
  }
  EXPECT_GT(allowed, 20);
}

TEST_F(Cuda, UnlikeLatticeJobsShareTheirLaunches) {
  std::vector<Tool> tools;
  std::vector<Animation> results;
  std::vector<Deformation> jobs;
  for (Index j = 1; j <= 12; ++j) {
    const Tool& tool =
        tools.emplace_back(j % 2 == 0 ? examples::shaken_box({.size = {j, 4, 3}}, j)
                                      : examples::shaken_ring({.size = {2, j + 5, 3}}, 0.5, j));
    jobs.push_back({Lattice(tool), frame_of(std::span(source.positions).first(8 * j)), tool.deformed,
                    results.emplace_back(8 * j, 1).view()});
  }
  LatticeWorkspace(kCuda).apply(jobs);
  EXPECT_EQ(emulator::counters().launches, 2);
  for (std::size_t j = 0; j < jobs.size(); ++j) {
    EXPECT_EQ(distance(results[j].positions(),
                       deform(std::span(source.positions).first(jobs[j].points.vertices), tools[j], 1, kCuda)
                           .positions()),
              0);
  }
}

TEST_F(Cuda, ALatticeWorkspaceSurvivesAnyFailedAllocation) {
  const Tool tool = examples::shaken_ring({.size = {2, 8, 3}}, 0.5, 1);
  const Animation expected = deform(source.positions, tool, 1, kCuda);
  Animation result(source.vertex_count(), 1);
  const Deformation job{Lattice(tool), frame_of(source.positions), tool.deformed, result.view()};
  LatticeWorkspace workspace(kCuda);
  for (std::size_t allowed = 0; allowed < 3; ++allowed) {
    emulator::reset({.allocations_left = allowed});
    EXPECT_THAT(error_of<OutOfDeviceMemory>([&] { workspace.apply({&job, 1}); }), HasSubstr("--memory"));
    EXPECT_EQ(emulator::counters().live_allocations, 0);
  }
  emulator::reset();
  workspace.apply({&job, 1});
  EXPECT_EQ(distance(result.positions(), expected.positions()), 0);
}

TEST_F(Cuda, ThreadOrderChangesNoSwap) {
  const std::vector<Index> first = match_facets(source, examples::lumpy_torus(70), 1, kCuda).main;
  emulator::reset({.seed = 2});
  EXPECT_EQ(match_facets(source, examples::lumpy_torus(70), 1, kCuda).main, first);
}

TEST_F(Cuda, ALakesFrameIsTwoLaunchesHoweverManySwim) {
  Population population(kCuda);
  stock_lake(population, std::array{examples::fish()}, Kit(), {.count = 9});
  std::vector<float> positions(3 * population.vertex_count());
  population.advance(0.1);
  population.apply(std::array{0.0}, frame_of(positions));
  EXPECT_EQ(emulator::counters().launches, 2);
}

TEST_F(Cuda, EveryBenchJobChecksOutWithAndWithoutCopies) {
  const checks::BenchSettings settings{
      .frames = 2, .iterations = 2, .creatures = 2, .states = 10, .agents = 20, .posed_agents = 2};
  std::size_t resident = 0;
  for (const checks::BenchJob& job : checks::all_jobs()) {
    const checks::Timing timing = job.prepare(source, settings)({kCuda, settings.frames});
    EXPECT_LE(timing.error, job.tolerance) << job.name;
    resident += timing.resident_seconds > 0 ? 1 : 0;
  }
  EXPECT_EQ(resident, 11);
}

TEST_F(Cuda, CeilingsAreAmountsOverTimes) {
  const kernels::Ceilings most = kernels::cuda::measure_ceilings(0, 4096, [](const auto& work) {
    work();
    return 0.5;
  });
  EXPECT_EQ(most.bytes, 4 * 4096);
  EXPECT_EQ(most.operations, 2 * 32 * 2 * 8 * 1024);
  EXPECT_EQ(most.bus_bytes, 2 * 512);
  EXPECT_EQ(emulator::counters().launches, 2);
}

TEST_F(Cuda, TheConveyorCarriesArraysOfAnyLength) {
  using namespace kernels::cuda;
  const Stream stream;
  const kernels::cpu::Threads threads(2);
  Conveyor conveyor(stream, threads);
  for (const std::size_t count : {std::size_t{3}, std::size_t{2} << 20U, (std::size_t{4} << 20U) + 1}) {
    std::vector<Index> sent(count);
    std::iota(sent.begin(), sent.end(), static_cast<Index>(count));
    DeviceArray<Index> device(count);
    std::vector<Index> received(count);
    conveyor.upload<Index>(sent, device.span());
    conveyor.download<Index>(device.view(), received);
    EXPECT_TRUE(received == sent) << count;
  }
}

TEST_F(Cuda, OnlyAutoFallsBack) {
  emulator::reset({.device_count = 0});
  EXPECT_EQ(resolve_backend({}), Backend::kCpu);
  EXPECT_THAT(error_of<BackendUnavailable>([] { resolve_backend(kCuda); }), HasSubstr("no NVIDIA driver"));
}

}  // namespace
}  // namespace pliant::test
