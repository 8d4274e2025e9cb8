// GPUs that are held, busy, lost or silently wrong.

#include <thread>

#include "checks/selftest.hpp"
#include "cuda/thrust.cuh"
#include "devices.hpp"
#include "emulator/emulator.hpp"
#include "examples/lattices.hpp"
#include "pliant/error.hpp"
#include "support/support.hpp"

namespace pliant::kernels::cuda {
namespace {

using test::error_of;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr Execution kCuda{.backend = Backend::kCuda};
constexpr std::size_t kMebibyte = std::size_t{1} << 20U;

class Gpu : public ::testing::Test {
 protected:
  Gpu() { emulator::reset(); }
  ~Gpu() override { emulator::reset(); }

  [[nodiscard]] Animation bend(const Execution& execution = kCuda) const {
    return deform(mesh.positions, examples::shaken_box({.size = {3, 4, 3}}, 1), 1, execution);
  }
  [[nodiscard]] Animation transfer(const Execution& execution = kCuda) const {
    return Transfer(mesh, mesh, correspond(mesh, mesh), {.rigidity = 1.0, .iterations = 3})
        .apply(examples::wobble(mesh, 2), execution);
  }

  Mesh mesh = examples::lumpy_torus(100, 0.1);
};

__global__ void idle() {}

int current_device() {
  int device = -1;
  check(cudaGetDevice(&device), "cudaGetDevice");
  return device;
}

TEST_F(Gpu, NoJobTouchesADeviceThatWasNotAskedFor) {
  emulator::reset({.device_count = 2});
  for (const checks::Check& check : checks::all_checks()) {
    std::ignore = check.error({.backend = Backend::kCuda, .device = 1});
    ASSERT_THAT(emulator::counters().contexts, ElementsAre(1)) << check.name;
  }
  std::ignore =
      transfer({.backend = Backend::kCuda, .device = 1, .triangular_solve = TriangularSolve::kCusparse});
  EXPECT_THAT(emulator::counters().contexts, ElementsAre(1));
}

TEST_F(Gpu, AJobRunsBesideAnExclusiveDevice) {
  const Animation expected = transfer();
  emulator::reset({.device_count = 2, .exclusive = {0}});
  EXPECT_EQ(
      test::distance(transfer({.backend = Backend::kCuda, .device = 1}).positions(), expected.positions()),
      0);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_EQ(emulator::counters().live_allocations, 0);
}

TEST_F(Gpu, AScopeGivesBackTheCallersDeviceOrNone) {
  emulator::reset({.device_count = 4, .exclusive = {3}});
  {
    const DeviceScope outer(2);
    {
      const DeviceScope inner(1);
      EXPECT_EQ(current_device(), 1);
    }
    EXPECT_THROW(DeviceScope(3), DeviceError);
    EXPECT_EQ(current_device(), 2);
  }
  EXPECT_EQ(current_context(), nullptr);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_THAT(emulator::counters().contexts, ElementsAre(1, 2));
}

TEST_F(Gpu, AFreshThreadFreesMemoryWithoutAContextOfItsOwn) {
  emulator::reset({.device_count = 2});
  std::shared_ptr<float> memory = copy_to_device(std::array{1.0F}, 1);
  std::jthread([&] { memory.reset(); }).join();
  EXPECT_EQ(emulator::counters().live_allocations, 0);
  EXPECT_THAT(emulator::counters().contexts, ElementsAre(1));
}

TEST_F(Gpu, EachObstacleIsNamedAndLeavesNoError) {
  const auto obstacle_with = [](const emulator::Settings& settings, int device, std::size_t bytes) {
    emulator::reset(settings);
    std::string reason = obstacle(device, bytes);
    EXPECT_EQ(cudaGetLastError(), cudaSuccess) << reason;
    EXPECT_EQ(current_context(), nullptr) << reason;
    return reason;
  };
  EXPECT_EQ(obstacle_with({.device_count = 2, .free = kMebibyte}, 1, kMebibyte), "");
  EXPECT_THAT(emulator::counters().contexts, ElementsAre(1));
  EXPECT_EQ(obstacle_with({.free = kMebibyte}, 0, kMebibyte + 1),
            "GPU 0 is busy: it has 1 MiB of free memory, and the job needs 2");
  EXPECT_THAT(obstacle_with({}, 0, 2 * emulator::kDeviceMemory), HasSubstr("too small"));
  EXPECT_THAT(obstacle_with({.exclusive = {0}}, 0, 0), HasSubstr("held exclusively"));
  EXPECT_THAT(obstacle_with({.kernel_image = false}, 0, 0), HasSubstr("no kernel image"));
  EXPECT_THAT(obstacle_with({.device_count = 0}, 0, 0), HasSubstr("no NVIDIA driver"));
  EXPECT_THAT(obstacle_with({}, 1, 0), HasSubstr("no GPU 1"));
  EXPECT_THAT(obstacle_with({}, -1, 0), HasSubstr("no GPU -1"));
}

TEST_F(Gpu, PinnedMemoryIsKnownWithoutAContext) {
  const std::array<float, 2> pageable{};
  EXPECT_FALSE(is_pinned(pageable.data()));
  EXPECT_THAT(emulator::counters().contexts, IsEmpty());
  const Staged<float> staged(2);
  EXPECT_TRUE(is_pinned(&staged.host.span()[1]));
  EXPECT_FALSE(is_pinned(staged.device.view().data()));
}

TEST_F(Gpu, CopiesAreCountedByDirectionAndByKindOfMemory) {
  const Stream stream;
  Staged<char> staged(1000);
  std::array<char, 1000> pageable{};
  staged.upload(pageable, stream);
  staged.download(200, stream);
  upload_bytes(staged.device.span().data(), pageable.data(), 30);
  download_bytes(pageable.data(), staged.device.view().data(), 4);
  const emulator::Counters counted = emulator::counters();
  EXPECT_EQ(counted.uploaded_bytes, 1030);
  EXPECT_EQ(counted.downloaded_bytes, 204);
  EXPECT_EQ(counted.pageable_uploaded_bytes, 30);
  EXPECT_EQ(counted.pageable_downloaded_bytes, 4);
}

TEST_F(Gpu, AnIllegalAddressLosesEveryDeviceForGood) {
  emulator::reset({.device_count = 2, .crash = "store_frames"});
  std::ignore = bend();
  EXPECT_EQ(loss(), "");
  EXPECT_THAT(error_of<DeviceLost>([&] { std::ignore = transfer(); }), HasSubstr("illegal memory access"));
  EXPECT_THAT(loss(), HasSubstr("illegal memory access"));
  EXPECT_THROW(free_memory(1), DeviceLost);
  EXPECT_THAT(obstacle(1, 0), HasSubstr("lost earlier"));
  EXPECT_FALSE(devices().front().available);
  EXPECT_EQ(resolve_backend({}), Backend::kCpu);
  EXPECT_EQ(emulator::counters().live_allocations, 0);
}

TEST_F(Gpu, ACrashInAnyLaunchIsALostDevice) {
  for (const TriangularSolve solve : {TriangularSolve::kBatched, TriangularSolve::kCusparse}) {
    const Execution execution{.backend = Backend::kCuda, .triangular_solve = solve};
    emulator::reset();
    std::ignore = transfer(execution);
    for (std::size_t launch = emulator::counters().launches; launch > 0; --launch) {
      emulator::reset({.crash_launch = launch});
      EXPECT_THROW(std::ignore = transfer(execution), DeviceLost) << launch;
    }
  }
}

TEST_F(Gpu, ThrustsErrorsBecomePliants) {
  emulator::reset({.crash_launch = 1});
  const Stream stream;
  launch_flat(idle, 1, stream);
  // The runtime's own call, so that Thrust is the first to report the failure.
  ASSERT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
  EXPECT_THAT(error_of<DeviceLost>([&] { for_each_index(1, stream, [](std::size_t) {}); }),
              HasSubstr("a Thrust call failed on the GPU: an illegal memory access"));
}

TEST_F(Gpu, AFaultSpoilsOnlyTheKernelThatItNames) {
  const Animation expected = bend();
  for (const char* other : {"store_frames", "deform", "deform_points<MoveInBlocks>"}) {
    emulator::reset({.fault = other});
    EXPECT_EQ(test::distance(bend().positions(), expected.positions()), 0) << other;
    EXPECT_EQ(emulator::counters().faulty_launches, 0) << other;
  }
  emulator::reset({.fault = "deform_points<MoveByStencil>"});
  EXPECT_GT(test::distance(bend().positions(), expected.positions()), 0.01);
  EXPECT_EQ(emulator::counters().faulty_launches, 1);
}

TEST_F(Gpu, TheSelftestSeesAFaultInAKernelOfEachFamily) {
  const std::vector<checks::Check> all = checks::all_checks();
  for (const char* kernel : {"store_frames", "apply_panels", "stress_elements", "deform_points",
                             "deform_parts", "blend_clips", "relax_tiles"}) {
    EXPECT_TRUE(std::ranges::any_of(all, [&](const checks::Check& check) {
      emulator::reset({.fault = kernel});
      const double error = check.error(kCuda);
      return emulator::counters().faulty_launches > 0 && std::isfinite(error) && error > check.tolerance;
    })) << kernel;
  }
}

}  // namespace
}  // namespace pliant::kernels::cuda
