#include "checks/bench.hpp"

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

std::vector<BenchJob> all_jobs() {
  std::vector<BenchJob> all;
  for (const auto list : {rigidity_jobs, lattice_jobs, morph_jobs, creature_jobs, state_jobs}) {
    for (BenchJob& job : list()) all.push_back(std::move(job));
  }
  return all;
}

}  // namespace pliant::checks
