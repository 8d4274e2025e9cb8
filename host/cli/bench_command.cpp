// pliant bench.

#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "checks/bench.hpp"
#include "checks/selftest.hpp"
#include "cli/commands.hpp"
#include "core/fail.hpp"
#include "devices.hpp"
#include "examples/shapes.hpp"

namespace pliant::cli {
namespace {

using checks::BenchJob;
using checks::BenchSettings;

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

std::string number_or(double value, std::string_view otherwise, std::string_view format = "{:.6g}") {
  return value == 0 ? std::string(otherwise) : fmt::format(fmt::runtime(format), value);
}

class Bench {
 public:
  Bench(bool json, Context& context)
      : json_(json), context_(context), candidates_(checks::candidates(context.execution())) {
    if (std::erase_if(candidates_, [](const checks::Candidate& c) { return c.emulated; }) > 0) {
      context.note({"cuda is left out: an emulator's speed says nothing about a GPU's"});
    }
    print("job", "size", "backend", "frames", "frames/s", "no copies", "ms/frame/iteration", "error");
  }

  /// Plans the job once, and times each batch size; an empty one is what fills the backend.
  void run(const BenchJob& job, const Mesh& mesh, const BenchSettings& settings,
           const std::vector<std::optional<std::size_t>>& batches) {
    const checks::Timer time = job.prepare(mesh, settings);
    const std::size_t size = job.size == &BenchSettings::vertices ? mesh.vertex_count() : settings.*job.size;
    for (const std::optional<std::size_t> frames : batches) {
      for (const auto& [label, execution, emulated] : candidates_) {
        const bool reference = execution.backend == Backend::kReference;
        const bool sweeping = batches.size() > 1 && frames;
        const bool cusparse = execution.triangular_solve == TriangularSolve::kCusparse;
        if ((cusparse && !job.solves) || (sweeping && (reference || cusparse))) continue;
        record(job, size, label, sweeping, time({execution, frames, reference ? 1 : settings.repeats}));
      }
    }
  }

  [[nodiscard]] std::string timings() const { return json_list(timings_); }

  [[nodiscard]] std::string ceilings() const {
    Strings entries;
    for (const auto& [label, execution, emulated] : candidates_) {
      if (execution.backend == Backend::kReference ||
          execution.triangular_solve != TriangularSolve::kBatched) {
        continue;
      }
      const kernels::Ceilings most = checks::ceilings(execution);
      entries.push_back(fmt::format(
          R"({{"backend": "{}", "bytes_per_second": {:.4g}, "operations_per_second": {:.4g}, "bus_bytes_per_second": {}}})",
          label, most.bytes, most.operations, number_or(most.bus_bytes, "null", "{:.4g}")));
    }
    return json_list(entries);
  }

 private:
  template <class... Cells>
  void print(const Cells&... cells) {
    if (json_) return;
    context_.out() << fmt::format("{:<18}{:>8}  {:<12}{:>7}{:>11}{:>11}{:>20}{:>7}\n", cells...)
                   << std::flush;
  }

  void record(const BenchJob& job, std::size_t size, const std::string& label, bool sweeping,
              const checks::Timing& timing) {
    if (timing.frames == 0) return;
    if (!(timing.error <= job.tolerance)) {
      fail<Error>("{} on {} is {:.1e} from the reference, so its time is withheld", job.name, label,
                  timing.error);
    }
    const auto rate = [&](double seconds) {
      return seconds == 0 ? 0 : static_cast<double>(timing.frames) / seconds;
    };
    timings_.push_back(fmt::format(
        R"({{"job": "{}", "size": {}, "unit": "{}", "backend": "{}", "frames": {}, "sweep": {}, "seconds": {:.6g}, "frames_per_second": {:.6g}, )"
        R"("resident_seconds": {}, "seconds_per_frame_iteration": {:.6g}, "frame_bytes": {}, "frame_operations": {}, "error": {:.3g}}})",
        job.name, size, job.unit(), label, timing.frames, sweeping, timing.seconds, rate(timing.seconds),
        number_or(timing.resident_seconds, "null"), timing.seconds_per_iteration,
        number_or(timing.work.bytes, "null"), number_or(timing.work.operations, "null"), timing.error));
    print(job.name, size, label, timing.frames, fmt::format("{:.1f}", rate(timing.seconds)),
          number_or(rate(timing.resident_seconds), "", "{:.1f}"),
          number_or(1e3 * timing.seconds_per_iteration, "", "{:.4f}"), fmt::format("{:.0e}", timing.error));
  }

  bool json_;
  Context& context_;
  std::vector<checks::Candidate> candidates_;
  Strings timings_;
};

/// Three sizes a factor of ten apart, and at the middle one a range of batches.
void run_suite(Bench& bench, const BenchJob& job, BenchSettings settings, Context& context) {
  for (std::size_t scale = 1; scale <= (job.smallest == 0 ? 1 : 100); scale *= 10) {
    settings.*job.size = std::max<std::size_t>(scale * job.smallest, 1);
    context.say(fmt::format("{}, {} {}", job.name, settings.*job.size, job.unit()));
    std::vector<std::optional<std::size_t>> batches{std::nullopt};
    for (std::size_t frames = 1; scale == 10 && frames <= job.largest_batch; frames *= 4) {
      batches.emplace_back(frames);
    }
    bench.run(job, examples::lumpy_torus(settings.vertices), settings, batches);
  }
}

}  // namespace

void run_bench(const BenchArguments& arguments, Context& context) {
  mention_missing_backends(context);
  const std::vector<BenchJob> jobs = chosen_jobs(arguments.jobs);
  const BenchSettings& settings = arguments.settings;
  const Mesh mesh =
      arguments.mesh.empty() ? examples::lumpy_torus(settings.vertices) : read_mesh(arguments.mesh);
  Bench bench(arguments.json, context);
  for (const BenchJob& job : jobs) {
    arguments.suite ? run_suite(bench, job, settings, context)
                    : bench.run(job, mesh, settings, {settings.frames});
  }
  context.report("timings", bench.timings());
  if (!arguments.json) return;
  context.out() << fmt::format(
      "{{\n\"version\": 1,\n\"pliant\": \"{}\",\n\"commit\": \"{}\",\n\"driver\": {},\n\"vertices\": {},\n"
      "\"iterations\": {},\n\"local_iterations\": {},\n\"threads\": {},\n\"devices\": {},\n\"ceilings\": "
      "{},\n"
      "\"timings\": {}\n}}\n",
      PLIANT_VERSION, checks::commit(), json_string(kernels::cuda::driver()), mesh.vertex_count(),
      settings.iterations, settings.local_iterations, context.execution().threads, devices_json(),
      arguments.suite ? bench.ceilings() : "[]", bench.timings());
}

}  // namespace pliant::cli
