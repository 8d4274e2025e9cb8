// pliant bench.

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <span>

#include "checks/bench.hpp"
#include "checks/selftest.hpp"
#include "cli/commands.hpp"
#include "cli/process.hpp"
#include "core/fail.hpp"
#include "devices.hpp"
#include "examples/shapes.hpp"
#include "pliant/states.hpp"

namespace pliant::cli {
namespace {

using checks::BenchJob;
using checks::BenchSettings;
using checks::Candidate;

std::vector<BenchJob> chosen_jobs(const Strings& names) {
  std::vector<BenchJob> jobs = checks::all_jobs();
  Strings known;
  for (const BenchJob& job : jobs) known.push_back(job.name);
  const auto among = [](const Strings& list, const std::string& name) {
    return std::find(list.begin(), list.end(), name) != list.end();
  };
  for (const std::string& name : names) {
    if (!among(known, name)) fail("--job {}: the jobs are {}", name, fmt::join(known, ", "));
  }
  std::erase_if(jobs, [&](const BenchJob& job) { return !names.empty() && !among(names, job.name); });
  return jobs;
}

/// Figures that do not apply are held as 0.
Json or_null(double value) { return value == 0 ? Json() : Json(value); }
std::string or_blank(double value, int decimals) {
  return value == 0 ? "" : fmt::format("{:.{}f}", value, decimals);
}

class Bench {
 public:
  Bench(const BenchCommand& command, Context& context)
      : json_(command.json),
        context_(context),
        candidates_(checks::candidates(context.options().execution())) {
    std::erase_if(candidates_, [&](const Candidate& c) {
      return command.skip_reference && c.execution.backend == Backend::kReference;
    });
    if (std::ranges::any_of(candidates_, &Candidate::emulated)) {
      context.note({"cuda is emulated: its times say nothing about a GPU's"});
    }
#ifdef PLIANT_QUICK
    context.note({"this is the quick build of ./dev demo; take times from the full one of ./dev build"});
#endif
    print("job", "size", "backend", "frames", "frames/s", "no copies", "ms/frame/iteration", "error");
  }

  /// Plans the job once, and times the settings' batch and then each of `sweep`. cuSPARSE gets
  /// `cusparse_repeats` timed runs, which may be none.
  void run(const BenchJob& job, const Mesh& mesh, const BenchSettings& settings, int cusparse_repeats,
           std::span<const std::size_t> sweep = {}) {
    const checks::Timer time = job.prepare(mesh, settings);
    const std::size_t size = job.size == &BenchSettings::vertices ? mesh.vertex_count() : settings.*job.size;
    for (const Candidate& candidate : candidates_) {
      const Execution& execution = candidate.execution;
      const bool reference = execution.backend == Backend::kReference;
      const bool cusparse = execution.triangular_solve == TriangularSolve::kCusparse;
      if (cusparse && (!job.solves || cusparse_repeats == 0)) continue;
      const int repeats = cusparse ? cusparse_repeats : settings.repeats;
      record(job, size, candidate, false, time({execution, settings.frames, reference ? 1 : repeats}));
      if (reference || cusparse) continue;
      for (const std::size_t frames : sweep) {
        record(job, size, candidate, true, time({execution, frames, settings.repeats}));
      }
    }
  }

  /// Any thread may ask for these two.
  [[nodiscard]] Json timings() const {
    const std::scoped_lock lock(mutex_);
    return timings_;
  }
  /// Why each time that is missing from `timings` was withheld.
  [[nodiscard]] Strings withheld() const {
    const std::scoped_lock lock(mutex_);
    return withheld_;
  }

  [[nodiscard]] Json ceilings(std::size_t bytes) const {
    Json entries = Json::array();
    for (const auto& [label, execution, emulated] : candidates_) {
      if (emulated || execution.backend == Backend::kReference ||
          execution.triangular_solve != TriangularSolve::kBatched) {
        continue;
      }
      const kernels::Ceilings most = checks::ceilings(execution, bytes);
      entries.push_back({{"backend", label},
                         {"bytes_per_second", most.bytes},
                         {"operations_per_second", most.operations},
                         {"bus_bytes_per_second", or_null(most.bus_bytes)}});
    }
    return entries;
  }

 private:
  template <class... Cells>
  void print(const Cells&... cells) {
    if (json_) return;
    context_.print(fmt::format("{:<18}{:>8}  {:<23}{:>7}{:>11}{:>11}{:>20}{:>7}\n", cells...));
  }

  void record(const BenchJob& job, std::size_t size, const Candidate& candidate, bool sweeping,
              const checks::Timing& timing) {
    if (timing.frames == 0) return;
    const std::scoped_lock lock(mutex_);
    if (timing.error && !(*timing.error <= job.tolerance)) {
      withheld_.push_back(fmt::format("{} on {}, with {} {} and {}, has an error of {:.1e} (limit {:.0e})",
                                      job.name, candidate.label, size, job.unit(),
                                      counted(timing.frames, "frame"), *timing.error, job.tolerance));
      return;
    }
    const auto rate = [&](double seconds) {
      return seconds == 0 ? 0 : static_cast<double>(timing.frames) / seconds;
    };
    timings_.push_back({{"job", job.name},
                        {"size", size},
                        {"unit", job.unit()},
                        {"backend", candidate.label},
                        {"emulated", candidate.emulated},
                        {"frames", timing.frames},
                        {"sweep", sweeping},
                        {"seconds", timing.seconds},
                        {"frames_per_second", rate(timing.seconds)},
                        {"resident_seconds", or_null(timing.resident_seconds)},
                        {"seconds_per_frame_iteration", timing.seconds_per_iteration},
                        {"frame_bytes", or_null(timing.work.bytes)},
                        {"frame_operations", or_null(timing.work.operations)},
                        {"error", timing.error ? Json(*timing.error) : Json()}});
    print(job.name, size, candidate.label, timing.frames, or_blank(rate(timing.seconds), 1),
          or_blank(rate(timing.resident_seconds), 1), or_blank(1e3 * timing.seconds_per_iteration, 4),
          timing.error ? fmt::format("{:.0e}", *timing.error) : "");
  }

  bool json_;
  Context& context_;
  std::vector<Candidate> candidates_;
  mutable std::mutex mutex_;
  Json timings_ = Json::array();
  Strings withheld_;
};

/// 1, 4, 16 and so on.
std::vector<std::size_t> batches_up_to(std::size_t largest) {
  std::vector<std::size_t> batches;
  for (std::size_t frames = 1; frames <= largest; frames *= 4) batches.push_back(frames);
  return batches;
}

/// Three sizes a factor of ten apart, and at the middle one a range of batches, and cuSPARSE, which is slow.
void run_suite(Bench& bench, const BenchJob& job, BenchSettings settings, Context& context) {
  for (std::size_t scale = 1; scale <= (job.smallest == 0 ? 1 : 100); scale *= 10) {
    settings.*job.size = std::max<std::size_t>(scale * job.smallest, 1);
    context.say(fmt::format("{}, {} {}", job.name, settings.*job.size, job.unit()));
    bench.run(job, examples::lumpy_torus(settings.vertices), settings, scale == 10 ? 1 : 0,
              batches_up_to(scale == 10 ? job.largest_batch : 0));
  }
}

}  // namespace

void declare(jobs::Table& t, BenchCommand& command) {
  BenchSettings& settings = command.settings;
  t.flag("json", command.json, "Print JSON");
  t.text("job", command.jobs, "Time only these jobs");
  t.number("vertices", settings.vertices, "The generated mesh's size", {100, kMaxVertices});
  t.input("mesh", command.mesh, "Use this mesh instead").excludes({"vertices"});
  t.number("frames", settings.frames, "Frames in a batch", {1, kMaxFrames})
      .by_default("what fills the backend");
  t.number("iterations", settings.iterations, "Global steps", {2, kMaxIterations});
  t.number("local-iterations", settings.local_iterations, "Relaxation passes", {0, kMaxLocalIterations});
  t.number("creatures", settings.creatures, "In the lake", {1, kMaxCreatures});
  t.number("states", settings.states, "In the graph", {2, kMaxStates});
  t.number("agents", settings.agents, "In the crowd", {1, kMaxAgents});
  t.number("posed-agents", settings.posed_agents, "In the crowd whose vertices are read", {1, kMaxAgents});
  t.number("repeats", settings.repeats, "Timed runs, of which the fastest counts", {1, 1000});
  Strings sizes{"vertices", "mesh", "frames", "creatures", "states", "agents", "posed-agents"};
  t.flag("suite", command.suite, "Three sizes of each job, and a range of batches").excludes(sizes);
  sizes.insert(sizes.end(), {"iterations", "local-iterations", "repeats"});
  t.flag("short", command.brief, "Tiny sizes, which show only that each job works").excludes(sizes);
  t.flag("skip-reference", command.skip_reference, "Use the reference only to check the others");
}

void execute(const BenchCommand& command, Context& context) {
  mention_missing_backends(context);
  const std::vector<BenchJob> chosen = chosen_jobs(command.jobs);
  const BenchSettings& settings = command.brief ? checks::kShortBench : command.settings;
  const Mesh mesh = command.mesh.empty() ? examples::lumpy_torus(settings.vertices) : read_mesh(command.mesh);
  Bench bench(command, context);
  const std::size_t copied = std::size_t{1} << (command.brief ? 20U : 30U);
  const Json start{{"version", 1},
                   {"pliant", PLIANT_VERSION},
                   {"commit", checks::commit()},
                   {"driver", kernels::cuda::driver()},
                   {"vertices", mesh.vertex_count()},
                   {"iterations", settings.iterations},
                   {"local_iterations", settings.local_iterations},
                   {"threads", context.options().execution().threads},
                   {"devices", command.json ? devices_json() : Json()},
                   {"ceilings", command.json && command.suite ? bench.ceilings(copied) : Json::array()}};
  const auto print_json = [&] {
    if (!command.json) return;
    Json all = start;
    all.update({{"timings", bench.timings()}, {"withheld", bench.withheld()}});
    context.print(jobs::dump(all, 1) + '\n');
  };
  {
    // A run that is stopped keeps the times that it has.
    const LastAction last(print_json);
    for (const BenchJob& job : chosen) {
      if (!command.suite) {
        bench.run(job, mesh, settings, settings.repeats);
      } else if (command.brief) {
        bench.run(job, mesh, settings, 1, batches_up_to(std::min<std::size_t>(job.largest_batch, 1)));
      } else {
        run_suite(bench, job, settings, context);
      }
    }
  }
  context.report("timings", bench.timings());
  print_json();
  if (bench.withheld().empty()) return;
  context.finish();
  fail<Error>("wrong results, whose times are withheld: {}", fmt::join(bench.withheld(), "; "));
}

}  // namespace pliant::cli
