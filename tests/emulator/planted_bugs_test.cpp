// Each bug is planted in a small kernel, beside the same kernel without it.
//
// The plain emulator finds some by their symptoms; the race check names them all.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <cmath>
#include <numeric>
#include <set>
#include <thread>

#include "cuda/launch.cuh"
#include "emulator/memory.hpp"
#include "pliant/error.hpp"

namespace pliant::kernels::cuda {
namespace {

using ::testing::HasSubstr;

constexpr unsigned kCount = 64;
using Floats = std::array<float, kCount>;

__global__ void reverse(DeviceSpan<float> values, bool barrier) {
  PLIANT_SHARED(Floats, shared);
  shared[threadIdx.x] = values[threadIdx.x];
  if (barrier) __syncthreads();
  values[threadIdx.x] = shared[kCount - 1 - threadIdx.x];
}

__global__ void swap_pairs(DeviceSpan<float> values, bool barrier) {
  auto* const shared = dynamic_shared<float>();
  shared[threadIdx.x] = values[threadIdx.x];
  if (barrier) __syncwarp();
  values[threadIdx.x] = shared[threadIdx.x ^ 1U];
}

__global__ void copy_shifted(DeviceSpan<const float> from, DeviceSpan<float> to) {
  to[(blockIdx.x + 1) % gridDim.x] = from[blockIdx.x];
}

__global__ void fill(float* values, std::size_t count) {
  if (flat_thread() < count) values[flat_thread()] = 1;
}

__global__ void count_up(DeviceSpan<int> total, bool atomic) {
  if (atomic) {
    atomicAdd(total.data(), 1);
  } else {
    ++total[0];
  }
}

__global__ void read_unwritten_shared(DeviceSpan<float> values) {
  PLIANT_SHARED(Floats, shared);
  if (threadIdx.x > 0) shared[threadIdx.x] = 1;
  __syncthreads();
  values[threadIdx.x] = shared[threadIdx.x];
}

__global__ void half_reach_barrier() {
  if (threadIdx.x % 2 == 0) __syncthreads();
}

__global__ void sum_lanes(DeviceSpan<float> values, unsigned lanes) {
  if (threadIdx.x >= lanes) return;
  float sum = values[threadIdx.x];
  for (unsigned distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
  values[threadIdx.x] = sum + static_cast<float>(__ballot_sync(~0U, threadIdx.x < 2));
}

class Planted : public ::testing::Test {
 protected:
  Planted() { restart(1); }
  ~Planted() override { emulator::reset(); }

  void restart(std::uint32_t seed) {
    emulator::reset({.seed = seed});
    Floats ramp{};
    std::iota(ramp.begin(), ramp.end(), 0.0F);
    values.upload(ramp, stream);
  }

  /// What the emulator reports, or nothing.
  std::string fault() {
    try {
      stream.wait();
    } catch (const DeviceError& error) {
      return error.what();
    }
    return "";
  }

  std::vector<float> result() {
    const std::span<const float> found = values.download(kCount, stream);
    return {found.begin(), found.end()};
  }

  bool has_nan() {
    const std::vector<float> found = result();
    return std::any_of(found.begin(), found.end(), [](float value) { return std::isnan(value); });
  }

  Stream stream;
  Staged<float> values{kCount};
};

TEST_F(Planted, CorrectKernelsPass) {
  launch(reverse, 1, kCount, 0, stream, values.device.span(), true);
  EXPECT_EQ(result()[1], 62);
  launch(swap_pairs, 1, kCount, sizeof(Floats), stream, values.device.span(), true);
  EXPECT_EQ(result()[1], 63);
  restart(2);
  launch(sum_lanes, 1, kWarp, 0, stream, values.device.span(), kWarp);
  EXPECT_EQ(result()[7], 31 * 32 / 2 + 3);

  Staged<int> total(1);
  stream.clear(total.device.span());
  launch(count_up, 3, 33, 0, stream, total.device.span(), true);
  EXPECT_EQ(total.download(1, stream)[0], 99);
}

TEST_F(Planted, OtherHostThreadsAreNotTakenForTheKernel) {
  std::atomic<bool> done = false;
  std::vector<unsigned> laps(1);
  std::thread bystander([&] {
    while (!done) ++laps[0];
  });
  DeviceArray<float> filled(std::size_t{1} << 20U);
  launch_flat(fill, filled.size(), stream, filled.span().data(), filled.size());
  EXPECT_EQ(fault(), "");
  done = true;
  bystander.join();
}

TEST_F(Planted, MissingBarrier) {
  launch(reverse, 1, kCount, 0, stream, values.device.span(), false);
  if (emulator::race_check) {
    EXPECT_THAT(fault(), ::testing::ContainsRegex("barrier is missing|uninitialised read of shared"));
  } else {
    EXPECT_TRUE(has_nan());
  }
}

TEST_F(Planted, MissingWarpBarrier) {
  launch(swap_pairs, 1, kCount, sizeof(Floats), stream, values.device.span(), false);
  EXPECT_TRUE(emulator::race_check ? !fault().empty() : has_nan());
}

TEST_F(Planted, RaceBetweenBlocks) {
  std::set<std::vector<float>> outcomes;
  for (std::uint32_t seed = 1; seed <= 3; ++seed) {
    restart(seed);
    launch(copy_shifted, kCount, 1, 0, stream, values.device.view(), values.device.span());
    if (emulator::race_check) {
      EXPECT_THAT(fault(), HasSubstr("a race between blocks"));
    } else {
      outcomes.insert(result());
    }
  }
  EXPECT_EQ(outcomes.size(), emulator::race_check ? 0 : 3);
}

TEST_F(Planted, SumWithoutAtomics) {
  if (!emulator::race_check) {
    GTEST_SKIP() << "threads never interleave within a statement, so only the race check sees this";
  }
  DeviceArray<int> total(std::vector<int>(1));
  launch(count_up, 1, 2, 0, stream, total.span(), false);
  EXPECT_THAT(fault(), HasSubstr("a race within a block"));
}

TEST_F(Planted, Overrun) {
  DeviceArray<float> short_array(33);
  const auto overrun = [&] {
    launch(fill, 1, kCount, 0, stream, short_array.span().data(), 34);
    return fault();
  };
#ifdef __SANITIZE_ADDRESS__
  EXPECT_DEATH(overrun(), "AddressSanitizer");
#else
  EXPECT_THAT(overrun(), HasSubstr("overruns an allocation of 132 bytes"));
#endif
}

TEST_F(Planted, UninitialisedDeviceRead) {
  const DeviceArray<float> never_written(kCount);
  launch(copy_shifted, kCount, 1, 0, stream, never_written.view(), values.device.span());
  if (emulator::race_check) {
    EXPECT_THAT(fault(), HasSubstr("an uninitialised read of device memory"));
  } else {
    EXPECT_TRUE(has_nan());
  }
}

TEST_F(Planted, UninitialisedSharedRead) {
  launch(read_unwritten_shared, 1, kCount, 0, stream, values.device.span());
  if (emulator::race_check) {
    EXPECT_THAT(fault(), HasSubstr("an uninitialised read of shared memory"));
  } else {
    EXPECT_TRUE(has_nan());
  }
}

TEST_F(Planted, HostPointer) {
  std::vector<float> on_host(kCount);
  EXPECT_THROW(DeviceSpan<float>::adopt(on_host.data(), kCount), InputError);
  if (emulator::race_check) {
    launch(fill, 1, kCount, 0, stream, on_host.data(), kCount);
    EXPECT_THAT(fault(), HasSubstr("a kernel follows a host pointer"));
    restart(1);
  }
  cudaMemsetAsync(on_host.data(), 0, sizeof(float), stream.get());
  EXPECT_THAT(fault(), HasSubstr("host pointer"));
}

TEST_F(Planted, HostReadsDeviceMemory) {
  stream.wait();
  const volatile float* const pointer = values.device.view().data();
  EXPECT_DEATH(std::ignore = std::isnan(*pointer), "");
}

TEST_F(Planted, MissingSynchronisation) {
  PinnedArray<float> copy(kCount);
  stream.copy(values.device, copy, kCount);
  EXPECT_TRUE(std::isnan(copy.span()[5]));
  stream.wait();
  EXPECT_EQ(copy.span()[5], 5);
}

TEST_F(Planted, MissingDependencyBetweenStreams) {
  stream.wait();
  launch(fill, 1, kCount, 0, stream, values.device.span().data(), kCount);
  Stream other;
  EXPECT_EQ(values.download(kCount, other)[5], 5);
  other.follow(stream.get());
  EXPECT_EQ(values.download(kCount, other)[5], 1);
}

TEST_F(Planted, DivergentBarrier) {
  launch(half_reach_barrier, 1, kCount, 0, stream);
  EXPECT_THAT(fault(), HasSubstr("a divergent barrier"));
}

TEST_F(Planted, MissingLane) {
  launch(sum_lanes, 1, kWarp, 0, stream, values.device.span(), kWarp - 1);
  EXPECT_THAT(fault(), HasSubstr("a lane is missing"));
}

TEST_F(Planted, LaunchesThatNoDeviceTakes) {
  EXPECT_THROW(launch(half_reach_barrier, 0, 1, 0, stream), DeviceError);
  EXPECT_THROW(launch(half_reach_barrier, 1, 1025, 0, stream), DeviceError);
  EXPECT_THROW(launch(half_reach_barrier, dim3(1, 65536), 1, 0, stream), DeviceError);
  EXPECT_THROW(launch(half_reach_barrier, 1, 1, 49 << 10, stream), DeviceError);
}

}  // namespace
}  // namespace pliant::kernels::cuda
