#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

// A CUDA device in plain C++, for running the real kernels and their orchestration with no GPU.
// docs/kernels.md says what it checks and what it cannot.

namespace emulator {

inline constexpr std::size_t kDeviceMemory = std::size_t{4} << 30U;

/// A process starts with those in the PLIANT_EMULATOR_ variables, which docs/kernels.md lists.
struct Settings {
  /// Shuffles the order of blocks, and of a block's threads between barriers.
  std::uint32_t seed = 1;
  int device_count = 1;
  /// Each has the arithmetic of an H100's, and 64 bits of the way to memory.
  int multiprocessors = 64;
  bool cusparse_installed = true;
  /// Whether a process can pin memory of its own.
  bool registers_host_memory = true;
  /// How many more device allocations succeed.
  std::optional<std::size_t> allocations_left{};
  /// What each device can really allocate, though it reports more: as if another process had taken the rest.
  std::size_t memory = ~std::size_t{0};
  /// So many device allocations fail, some way apart, for no reason.
  std::size_t failures = 0;
  /// What other processes have left of each device's memory, as it reports.
  std::size_t free = kDeviceMemory;
  /// The devices that another process holds, where no context can be made.
  std::set<int> exclusive{};
  /// Whether the build has code for the devices.
  bool kernel_image = true;
  /// A kernel that ends in an illegal address: `store_frames`, or one instance, as `blend_clips<float>`.
  std::string crash{};
  /// The launch that does so, counted from 1.
  std::size_t crash_launch = 0;
  /// A kernel whose floats and doubles come out a little too large, in silence.
  std::string fault{};
};

/// Applies the settings, drops queued work and contexts, and clears a sticky error: a new process.
void reset(const Settings& settings = {});

/// With PLIANT_EMULATOR_COUNTERS=FILE, a process writes these there as JSON when it exits.
struct Counters {
  /// Kernels, with those in graphs.
  std::size_t launches = 0;
  /// Graphs that were instantiated, their replays, and the kernels in those.
  std::size_t graphs = 0;
  std::size_t replays = 0;
  std::size_t replayed_launches = 0;
  /// Times that the host waited for a stream to run empty.
  std::size_t stream_waits = 0;
  std::size_t live_allocations = 0;
  /// In every direction.
  std::size_t copied_bytes = 0;
  std::size_t uploaded_bytes = 0;
  std::size_t downloaded_bytes = 0;
  /// The parts of those two that came from, or went to, memory that is not pinned.
  std::size_t pageable_uploaded_bytes = 0;
  std::size_t pageable_downloaded_bytes = 0;
  /// Launches of `Settings::fault` that have run: 0 if its name is misspelt.
  std::size_t faulty_launches = 0;
  /// The CPU time that stood in for the device. The rest of a process's is the host's own.
  double emulated_seconds = 0;
  /// The devices on which a context has been made.
  std::set<int> contexts{};
  /// The `__global__` functions that have run. The file has their names.
  std::set<const void*> kernels{};
};
Counters counters();

struct Kernel {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes = 0;
  /// Runs once for each thread. The parameters are all that it may read of the host's memory.
  void (*thread)(const void* parameters) = nullptr;
  std::shared_ptr<const void> parameters;
  std::size_t parameter_bytes = 0;
  /// The `__global__` function, for its name.
  const void* function = nullptr;
};
void enqueue_kernel(cudaStream_t stream, Kernel kernel);
/// Queues a library's work, which runs with device memory open.
void enqueue_library_call(cudaStream_t stream, std::function<void()> call);
/// Like Thrust, it reports a failure by throwing `thrust::system_error`.
void enqueue_thrust_call(cudaStream_t stream, std::function<void()> call);

// What a running thread can ask for.

struct Builtins {
  uint3 thread;
  uint3 block;
  dim3 block_size;
  dim3 grid_size;
};
extern Builtins builtins;  // NOLINT(*-non-const-global-variables)

/// `site` tells one barrier in the source from another.
void block_barrier(unsigned site);
/// Waits for the lanes in `mask`, and returns the value that `source_lane` brought.
std::uint64_t warp_shuffle(unsigned mask, std::uint64_t value, unsigned source_lane);
unsigned warp_ballot(unsigned mask, bool predicate);
void warp_barrier(unsigned mask);
unsigned lane();
/// `key` names a declaration; null is the launch's dynamic shared memory.
void* shared_memory(const void* key, std::size_t bytes);
/// Each returns the old value.
std::uint32_t atomic_add(void* address, std::uint32_t value);
std::uint32_t atomic_exchange(void* address, std::uint32_t value);
std::uint32_t atomic_or(void* address, std::uint32_t value);

}  // namespace emulator
