#include "emulator/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <numeric>
#include <utility>

#include "emulator/fiber.hpp"

namespace emulator {

Builtins builtins;                                   // NOLINT(*-non-const-global-variables)
constinit thread_local bool in_device_code = false;  // NOLINT(*-non-const-global-variables)

namespace {

constexpr unsigned kWarpSize = 32;

enum class State : std::uint8_t { kReady, kAtBlockBarrier, kAtWarpBarrier, kDone };

struct Thread {
  uint3 index{};
  State state = State::kReady;
  std::unique_ptr<Fiber> fiber;
  /// The barrier's place in the source, or the warp's mask.
  unsigned waits_for = 0;
  std::uint64_t brought = 0;
  unsigned source_lane = 0;
  std::uint64_t received = 0;
  unsigned ballot = 0;
  /// When it last passed `__syncwarp`, and with which lanes.
  std::uint32_t warp_time = 0;
  unsigned warp_mask = 0;
};

/// The launch in progress. The runtime's lock allows only one.
struct Launch {
  const Kernel* kernel = nullptr;
  std::vector<Thread> threads;
  std::vector<unsigned> ready;
  unsigned current = 0;
  std::uint32_t block = 0;
  std::uint32_t clock = 0;
  std::uint32_t launch_time = 0;
  std::uint32_t barrier_time = 0;
  std::map<const void*, Region> shared;
  std::string fault;
  std::vector<std::unique_ptr<Fiber>> idle_fibers;
};

Launch launch;  // NOLINT(*-non-const-global-variables)

Thread& self() { return launch.threads[launch.current]; }

uint3 unflatten(std::size_t i, dim3 size) {
  return {static_cast<unsigned>(i % size.x), static_cast<unsigned>(i / size.x % size.y),
          static_cast<unsigned>(i / size.x / size.y)};
}

/// Keeps the race check from watching the emulator's own accesses.
class EmulatorScope {
 public:
  EmulatorScope() { in_device_code = false; }
  EmulatorScope(const EmulatorScope&) = delete;
  EmulatorScope& operator=(const EmulatorScope&) = delete;
  ~EmulatorScope() { in_device_code = true; }
};

void thread_body() {
  const auto run = launch.kernel->thread;
  const void* const parameters = launch.kernel->parameters.get();
  in_device_code = true;
  run(parameters);
  in_device_code = false;
  self().state = State::kDone;
}

/// Releases the running thread's warp if every lane in its mask has arrived with that mask.
void complete_warp_barrier() {
  const unsigned mask = self().waits_for;
  const unsigned first = launch.current / kWarpSize * kWarpSize;
  unsigned ballot = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    if ((mask >> lane & 1U) == 0) continue;
    if (first + lane >= launch.threads.size()) return;
    const Thread& other = launch.threads[first + lane];
    if (other.state != State::kAtWarpBarrier || other.waits_for != mask) return;
    ballot |= other.brought != 0 ? 1U << lane : 0;
  }
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    if ((mask >> lane & 1U) == 0) continue;
    Thread& other = launch.threads[first + lane];
    other.received = launch.threads[first + other.source_lane].brought;
    other.ballot = ballot;
    other.state = State::kReady;
    launch.ready.push_back(first + lane);
  }
}

void run_until_blocked(unsigned index) {
  Thread& thread = launch.threads[index];
  if (!thread.fiber) {
    if (launch.idle_fibers.empty()) launch.idle_fibers.push_back(std::make_unique<Fiber>());
    thread.fiber = std::move(launch.idle_fibers.back());
    launch.idle_fibers.pop_back();
    thread.fiber->prepare(thread_body);
  }
  launch.current = index;
  builtins.thread = thread.index;
  thread.fiber->resume();
  if (!launch.fault.empty()) {
    throw Fault(fmt::format("{} (block {}, thread {})", launch.fault, launch.block, index));
  }
  if (thread.state == State::kDone) launch.idle_fibers.push_back(std::move(thread.fiber));
  if (thread.state == State::kAtWarpBarrier) complete_warp_barrier();
}

/// With no thread ready: returns false if all have ended, else releases the barrier that all must be at.
bool pass_block_barrier() {
  const Thread& first = launch.threads[0];
  for (const Thread& thread : launch.threads) {
    if (thread.state == State::kAtWarpBarrier) {
      throw Fault(fmt::format("a lane is missing from a warp operation with mask {:#x} (block {})",
                              thread.waits_for, launch.block));
    }
    if (thread.state != first.state || (first.state != State::kDone && thread.waits_for != first.waits_for)) {
      throw Fault(fmt::format(
          "a divergent barrier: not every thread of block {} reached the same __syncthreads", launch.block));
    }
  }
  return first.state != State::kDone;
}

void run_block(std::minstd_rand& random) {
  for (auto& [key, region] : launch.shared) region.poison();
  std::vector<unsigned> round;
  do {
    launch.barrier_time = ++launch.clock;
    for (Thread& thread : launch.threads) thread.state = State::kReady;
    launch.ready.resize(launch.threads.size());
    std::iota(launch.ready.begin(), launch.ready.end(), 0U);
    while (!launch.ready.empty()) {
      round.swap(launch.ready);
      launch.ready.clear();
      std::shuffle(round.begin(), round.end(), random);
      for (const unsigned index : round) run_until_blocked(index);
    }
  } while (pass_block_barrier());
  for (const auto& [key, region] : launch.shared) {
    if (!region.canaries_intact()) throw Fault("a write overruns shared memory");
  }
}

void wait_in_warp(unsigned mask, std::uint64_t value, unsigned source_lane) {
  if ((mask >> lane() & 1U) == 0 || (mask >> source_lane & 1U) == 0) {
    trap("a lane is missing from the mask of its warp operation");
  }
  Thread& thread = self();
  thread.state = State::kAtWarpBarrier;
  thread.waits_for = mask;
  thread.brought = value;
  thread.source_lane = source_lane;
  thread.fiber->yield();
}

template <class Operation>
std::uint32_t atomically(void* address, Operation operation) {
  check_access(address, sizeof(std::uint32_t), true, true);
  std::uint32_t old = 0;
  std::memcpy(&old, address, sizeof(old));
  const std::uint32_t result = operation(old);
  std::memcpy(address, &result, sizeof(result));
  return old;
}

}  // namespace

void run_kernel(const Kernel& kernel, std::minstd_rand& random) {
  launch.kernel = &kernel;
  launch.fault.clear();
  launch.shared.clear();
  launch.launch_time = ++launch.clock;
  launch.threads.clear();
  launch.threads.resize(std::size_t{kernel.block.x} * kernel.block.y * kernel.block.z);
  for (std::size_t t = 0; t < launch.threads.size(); ++t) {
    launch.threads[t].index = unflatten(t, kernel.block);
  }
  builtins.block_size = kernel.block;
  builtins.grid_size = kernel.grid;

  std::vector<std::uint32_t> blocks(std::size_t{kernel.grid.x} * kernel.grid.y * kernel.grid.z);
  std::iota(blocks.begin(), blocks.end(), 0U);
  std::shuffle(blocks.begin(), blocks.end(), random);
  for (const std::uint32_t block : blocks) {
    launch.block = block;
    builtins.block = unflatten(block, kernel.grid);
    run_block(random);
  }
}

Access current_access(bool atomic) {
  return {launch.clock, launch.block, static_cast<std::uint16_t>(launch.current), atomic};
}

bool is_ordered(const Access& earlier) {
  if (earlier.time < launch.launch_time) return true;
  if (earlier.block != launch.block) return false;
  if (earlier.thread == launch.current || earlier.time < launch.barrier_time) return true;
  return earlier.thread / kWarpSize == launch.current / kWarpSize && earlier.time < self().warp_time &&
         (self().warp_mask >> earlier.thread % kWarpSize & 1U) != 0;
}

bool is_private(const void* address) {
  const auto within = [&](const void* first, std::size_t bytes) {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(first) < bytes;
  };
  return self().fiber->on_stack(address) || within(&builtins, sizeof(builtins)) ||
         within(launch.kernel->parameters.get(), launch.kernel->parameter_bytes);
}

Region* find_shared(const void* address) {
  for (auto& [key, region] : launch.shared) {
    if (region.surrounds(address)) return &region;
  }
  return nullptr;
}

void trap(std::string message) {
  in_device_code = false;
  // This frame is abandoned, so it must own nothing.
  launch.fault.swap(message);
  message.shrink_to_fit();
  self().fiber->yield(true);
  std::abort();
}

unsigned lane() { return launch.current % kWarpSize; }

void block_barrier(unsigned site) {
  const EmulatorScope scope;
  self().state = State::kAtBlockBarrier;
  self().waits_for = site;
  self().fiber->yield();
}

std::uint64_t warp_shuffle(unsigned mask, std::uint64_t value, unsigned source_lane) {
  const EmulatorScope scope;
  wait_in_warp(mask, value, source_lane);
  return self().received;
}

unsigned warp_ballot(unsigned mask, bool predicate) {
  const EmulatorScope scope;
  wait_in_warp(mask, predicate ? 1 : 0, lane());
  return self().ballot;
}

void warp_barrier(unsigned mask) {
  const EmulatorScope scope;
  // The last lane to arrive brings the latest time, which is later than all that the others did before.
  const unsigned first = launch.current / kWarpSize * kWarpSize;
  const std::uint32_t now = ++launch.clock;
  self().warp_mask = mask;
  for (unsigned l = 0; l < kWarpSize && first + l < launch.threads.size(); ++l) {
    Thread& other = launch.threads[first + l];
    if ((mask >> l & 1U) != 0 && (other.state == State::kAtWarpBarrier || &other == &self())) {
      other.warp_time = now;
    }
  }
  wait_in_warp(mask, 0, lane());
}

void* shared_memory(const void* key, std::size_t bytes) {
  const EmulatorScope scope;
  const auto [entry, added] =
      launch.shared.try_emplace(key, key == nullptr ? launch.kernel->shared_bytes : bytes, 0);
  if (added) {
    std::size_t total = 0;
    for (const auto& [other, region] : launch.shared) total += region.size();
    if (total > kMostSharedBytes) trap("the block's shared memory is past the device's limit");
  }
  return entry->second.data();
}

std::uint32_t atomic_add(void* address, std::uint32_t value) {
  return atomically(address, [&](std::uint32_t old) { return old + value; });
}

std::uint32_t atomic_exchange(void* address, std::uint32_t value) {
  return atomically(address, [&](std::uint32_t /*old*/) { return value; });
}

std::uint32_t atomic_or(void* address, std::uint32_t value) {
  return atomically(address, [&](std::uint32_t old) { return old | value; });
}

}  // namespace emulator
