// What `Backend::kAuto` stands for. Nothing is timed, so that a job gets the same backend on each run;
// docs/gpu.md says where each rate comes from.

#include "device/choice.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "device/backend.hpp"
#include "devices.hpp"

namespace pliant {
namespace {

// A second of one CPU thread, and the most that all of them get from memory.
constexpr double kThreadOperations = 25e9;
constexpr double kThreadBytes = 15e9;
constexpr double kHostBytes = 80e9;

/// The share of a card's rated arithmetic and bandwidth that a job is taken to reach.
constexpr double kReached = 0.35;
/// About the fastest card there is.
constexpr kernels::Ceilings kFastestCard{.bytes = 8e12, .operations = 125e12};

// A second of the way to a GPU and back: for each host thread, and at the most.
constexpr double kThreadBusBytes = 3e9;
constexpr double kBusBytes = 12e9;

constexpr double kLaunchSeconds = 5e-6;
/// Of the driver and the context, once for a process; and of a job's memory and tables.
constexpr double kStartSeconds = 0.37;
constexpr double kSetUpSeconds = 0.01;
/// In a second: the bytes of tables that are laid out and sent, and those that are pinned for frames.
constexpr double kTableBytes = 0.5e9;
constexpr double kPinnedBytes = 10e9;
/// A stream pins two chunks.
constexpr double kMostPinned = 512 << 20U;

double cpu_seconds(const Workload& work, double threads) {
  const double busy = work.threads > 0 ? std::min(threads, work.threads) : threads;
  return work.frames * std::max(work.operations / (busy * kThreadOperations),
                                work.bytes / std::min(busy * kThreadBytes, kHostBytes));
}

/// Copies are counted on top of the kernels, as only some jobs overlap the two.
double gpu_seconds(const Workload& work, double threads, const kernels::Ceilings& card) {
  const double set_up = kSetUpSeconds + work.device_bytes / kTableBytes +
                        std::min(work.frames * work.bus_bytes, kMostPinned) / kPinnedBytes;
  return set_up +
         work.frames * (std::max(work.operations / card.operations, work.bytes / card.bytes) / kReached +
                        work.bus_bytes / std::min(threads * kThreadBusBytes, kBusBytes) +
                        work.launches * kLaunchSeconds);
}

}  // namespace

Workload operator+(const Workload& a, const Workload& b) {
  return {std::max(a.frames, b.frames),   a.operations + b.operations, a.bytes + b.bytes,
          a.bus_bytes + b.bus_bytes,      a.launches + b.launches,     std::max(a.threads, b.threads),
          a.device_bytes + b.device_bytes};
}

std::string fallback_note(const std::string& reason) {
  return fmt::format("the CPU is used, though a GPU would have been faster: {}", reason);
}

BackendChoice choose_backend(const Execution& execution, const Workload& workload, std::size_t jobs) {
  BackendChoice choice{execution};
  if (execution.backend != Backend::kAuto) {
    choice.execution.backend = resolve_backend(execution);
    return choice;
  }
  choice.execution.backend = Backend::kCpu;
  const auto threads = static_cast<double>(thread_count(execution));
  const double start = kStartSeconds / static_cast<double>(std::max<std::size_t>(jobs, 1));
  const auto loses_on = [&](const kernels::Ceilings& card) {
    return start + gpu_seconds(workload, threads, card) >= cpu_seconds(workload, threads);
  };
  // The driver is not asked until some GPU would be worth it: that alone takes longer than a small job.
  if (loses_on(kFastestCard)) return choice;
  if (kernels::cuda::loss().empty() && (resolve_backend(execution) != Backend::kCuda ||
                                        loses_on(kernels::cuda::rated_ceilings(execution.device)))) {
    return choice;
  }
  const std::string obstacle =
      kernels::cuda::obstacle(execution.device, static_cast<std::size_t>(workload.device_bytes));
  if (obstacle.empty()) {
    choice.execution.backend = Backend::kCuda;
  } else {
    choice.notes.emplace_back(fallback_note(obstacle));
  }
  return choice;
}

}  // namespace pliant
