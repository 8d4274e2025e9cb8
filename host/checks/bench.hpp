#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "devices.hpp"
#include "pliant/backend.hpp"
#include "pliant/mesh.hpp"

namespace pliant::checks {

/// Of a batch, this many frames are held to the reference.
inline constexpr std::size_t kCheckedFrames = 16;

struct BenchSettings {
  /// Frames in the batch; by default what fills the backend.
  std::optional<std::size_t> frames;
  int iterations = 10;
  int local_iterations = 4;
  int repeats = 3;
  std::size_t vertices = 27'000;
  std::size_t creatures = 2000;
  std::size_t states = 2000;
  std::size_t agents = 1'000'000;
  std::size_t posed_agents = 10'000;
};

/// Enough to show that each job works, and few enough for the emulator.
inline constexpr BenchSettings kShortBench{.frames = 3,
                                           .iterations = 2,
                                           .local_iterations = 2,
                                           .repeats = 1,
                                           .vertices = 100,
                                           .creatures = 3,
                                           .states = 40,
                                           .agents = 50,
                                           .posed_agents = 5};

/// What one frame needs at the least, counted from the source; 0 where it has not been counted.
struct Work {
  double bytes = 0;
  double operations = 0;
};

struct Timing {
  /// 0 if the job is too large for this backend.
  std::size_t frames = 0;
  /// The fastest of the repeats, from frames in host memory to frames in host memory.
  double seconds = 0;
  /// The same between buffers on a GPU; 0 where the job or the backend has none.
  double resident_seconds = 0;
  /// What one more local and global step adds for one frame; 0 for a job that does not iterate.
  double seconds_per_iteration = 0;
  /// The largest error in what the timed runs produced. Empty for a run on the reference that has nothing but
  /// the reference to be held to.
  std::optional<double> error{};
  Work work{};
};

struct Trial {
  Execution execution;
  /// By default what fills the backend.
  std::optional<std::size_t> frames;
  int repeats = 1;
};

using Timer = std::function<Timing(const Trial&)>;

struct BenchJob {
  std::string name;
  /// Plans the job once, and returns what times it on a backend.
  std::function<Timer(const Mesh&, const BenchSettings&)> prepare;
  /// A time is withheld if its error is larger.
  double tolerance = 1e-4;
  /// The setting that it grows with, and the first of that setting's three values in the suite; 0 for a job
  /// that has no size.
  std::size_t BenchSettings::* size = &BenchSettings::vertices;
  std::size_t smallest = 1000;
  /// The suite tries batches up to this many frames.
  std::size_t largest_batch = 0;
  /// Whether it has a sparse solve, and so runs differently with cuSPARSE.
  bool solves = false;

  [[nodiscard]] const char* unit() const;
};

/// The seconds that the fastest of several runs takes.
double fastest(int repeats, const std::function<void()>& work);

/// Up to `most` indices below `count`, evenly spaced from the first to the last.
std::vector<std::size_t> spread(std::size_t count, std::size_t most);

/// `bytes` is the size of the copy that measures the bandwidth.
kernels::Ceilings ceilings(const Execution& execution, std::size_t bytes);
/// Of this build's source; empty outside a git checkout.
const char* commit();

std::vector<BenchJob> rigidity_jobs();
std::vector<BenchJob> lattice_jobs();
std::vector<BenchJob> morph_jobs();
std::vector<BenchJob> creature_jobs();
std::vector<BenchJob> state_jobs();
std::vector<BenchJob> skin_jobs();
std::vector<BenchJob> playback_jobs();
std::vector<BenchJob> retarget_jobs();
std::vector<BenchJob> gradient_jobs();
std::vector<BenchJob> linear_jobs();
std::vector<BenchJob> all_jobs();

}  // namespace pliant::checks
