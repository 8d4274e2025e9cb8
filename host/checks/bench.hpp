#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "pliant/backend.hpp"
#include "pliant/mesh.hpp"

namespace pliant::checks {

struct BenchSettings {
  /// Frames in the batch; by default what fills the backend.
  std::optional<std::size_t> frames;
  int iterations = 10;
  int local_iterations = 4;
  int repeats = 3;
  std::size_t creatures = 2000;
  std::size_t states = 2000;
  std::size_t agents = 1'000'000;
};

struct Timing {
  /// 0 if the job is too large for this backend.
  std::size_t frames = 0;
  /// The fastest of the repeats, from frames in host memory to frames in host memory.
  double seconds = 0;
  /// What one more local and global step adds for one frame; 0 for a job that does not iterate.
  double seconds_per_iteration = 0;
  /// The first frame's distance from the reference's, over the diagonal.
  double error = 0;
};

using Timer = std::function<Timing(const Execution&)>;

struct BenchJob {
  std::string name;
  /// Plans the job once, and returns what times it on a backend.
  std::function<Timer(const Mesh&, const BenchSettings&)> prepare;
  /// A time is withheld if its error is larger.
  double tolerance = 1e-4;
};

/// The seconds that the fastest of several runs takes.
double fastest(int repeats, const std::function<void()>& work);

std::vector<BenchJob> rigidity_jobs();
std::vector<BenchJob> lattice_jobs();
std::vector<BenchJob> morph_jobs();
std::vector<BenchJob> creature_jobs();
std::vector<BenchJob> state_jobs();
std::vector<BenchJob> all_jobs();

}  // namespace pliant::checks
