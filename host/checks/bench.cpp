#include "checks/bench.hpp"
#include "device/backend.hpp"

#include <algorithm>
#include <chrono>
#include <limits>

namespace pliant::checks {

double fastest(int repeats, const std::function<void()>& work) {
  double best = std::numeric_limits<double>::infinity();
  for (int run = 0; run < repeats; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

const char* BenchJob::unit() const {
  if (size == &BenchSettings::vertices) return "vertices";
  if (size == &BenchSettings::creatures) return "creatures";
  return size == &BenchSettings::states ? "states" : "agents";
}

std::vector<std::size_t> spread(std::size_t count, std::size_t most) {
  std::vector<std::size_t> indices(std::min(count, most));
  for (std::size_t i = 1; i < indices.size(); ++i) indices[i] = i * (count - 1) / (indices.size() - 1);
  return indices;
}

kernels::Ceilings ceilings(const Execution& execution, std::size_t bytes) {
  const auto time = [](const std::function<void()>& work) { return fastest(5, work); };
  if (execution.backend == Backend::kCuda) {
    return kernels::cuda::measure_ceilings(execution.device, bytes, time);
  }
  return kernels::cpu::measure_ceilings(Device(execution).concurrency(), bytes / 2, time);
}

std::vector<BenchJob> all_jobs() {
  std::vector<BenchJob> all;
  for (const auto list : {rigidity_jobs, lattice_jobs, morph_jobs, creature_jobs, state_jobs, skin_jobs,
                          playback_jobs, retarget_jobs, gradient_jobs, linear_jobs}) {
    for (BenchJob& job : list()) all.push_back(std::move(job));
  }
  return all;
}

}  // namespace pliant::checks
