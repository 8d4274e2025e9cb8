#include "checks/bench.hpp"
#include "core/backend.hpp"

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

kernels::Ceilings ceilings(const Execution& execution) {
  constexpr std::size_t kBytes = std::size_t{1} << 30U;
  const auto time = [](const std::function<void()>& work) { return fastest(5, work); };
  if (execution.backend == Backend::kCuda) {
    return kernels::cuda::measure_ceilings(execution.device, kBytes, time);
  }
  return kernels::cpu::measure_ceilings(Device(execution).concurrency(), kBytes / 2, time);
}

std::vector<BenchJob> all_jobs() {
  std::vector<BenchJob> all;
  for (const auto list : {rigidity_jobs, lattice_jobs, morph_jobs, creature_jobs, state_jobs}) {
    for (BenchJob& job : list()) all.push_back(std::move(job));
  }
  return all;
}

}  // namespace pliant::checks
