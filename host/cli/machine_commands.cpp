// pliant devices, selftest and bench.

#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "checks/bench.hpp"
#include "checks/selftest.hpp"
#include "cli/commands.hpp"
#include "core/fail.hpp"
#include "examples/shapes.hpp"

namespace pliant::cli {
namespace {

std::string json_list(const Strings& items) { return fmt::format("[\n  {}\n]", fmt::join(items, ",\n  ")); }

std::string devices_json() {
  Strings items;
  for (const DeviceInfo& device : devices()) {
    items.push_back(fmt::format(R"({{"backend": "{}", "ordinal": {}, "available": {}, "description": {}}})",
                                to_string(device.backend), device.ordinal, device.available,
                                json_string(device.description)));
  }
  return json_list(items);
}

void mention_missing_backends(Context& context) {
  for (const DeviceInfo& device : devices()) {
    if (!device.available) {
      context.note({fmt::format("{} is left out: {}", to_string(device.backend), device.description)});
    }
  }
}

std::vector<checks::BenchJob> chosen_jobs(const Strings& names) {
  std::vector<checks::BenchJob> jobs = checks::all_jobs();
  Strings known;
  for (const checks::BenchJob& job : jobs) known.push_back(job.name);
  const auto among = [](const Strings& list, const std::string& name) {
    return std::find(list.begin(), list.end(), name) != list.end();
  };
  for (const std::string& name : names) {
    if (!among(known, name)) fail("--job {}: the jobs are {}", name, fmt::join(known, ", "));
  }
  std::erase_if(jobs, [&](const checks::BenchJob& job) { return !names.empty() && !among(names, job.name); });
  return jobs;
}

}  // namespace

void run_devices(bool json, Context& context) {
  context.report("devices", devices_json());
  if (json) {
    context.out() << devices_json() << '\n';
    return;
  }
  for (const DeviceInfo& device : devices()) {
    const std::string number =
        device.backend == Backend::kCuda && device.available ? fmt::format(":{}", device.ordinal) : "";
    context.out() << fmt::format("{:<11}{}{}\n", std::string(to_string(device.backend)) + number,
                                 device.available ? "" : "unavailable: ", device.description);
  }
}

void run_selftest(Context& context) {
  mention_missing_backends(context);
  const std::vector<checks::Check> all = checks::all_checks();
  Strings results;
  std::size_t failures = 0;
  for (const auto& [label, execution, emulated] : checks::candidates(context.execution())) {
    for (const checks::Check& check : all) {
      // The reference is held only to what is known without it.
      if ((check.cuda_only && execution.backend != Backend::kCuda) ||
          (check.uses_reference && execution.backend == Backend::kReference)) {
        continue;
      }
      bool passed = false;
      std::string outcome;
      try {
        const double error = check.error(execution);
        passed = error <= check.tolerance;
        outcome = fmt::format("{:.1e} (limit {:.0e})", error, check.tolerance);
      } catch (const Error& error) {
        outcome = error.what();
      }
      if (!passed) ++failures;
      context.out() << fmt::format("{:<5}{:<24}{:<37}{}\n", passed ? "ok" : "FAIL", label, check.name,
                                   outcome)
                    << std::flush;
      results.push_back(fmt::format(R"({{"backend": "{}", "check": "{}", "passed": {}, "outcome": {}}})",
                                    label, check.name, passed, json_string(outcome)));
    }
  }
  context.out() << fmt::format("{} passed, {} failed\n", results.size() - failures, failures);
  context.report("checks", json_list(results));
  if (failures == 0) return;
  context.commit_report();
  fail<Error>("{} failed", counted(failures, "check"));
}

void run_bench(const BenchArguments& arguments, Context& context) {
  mention_missing_backends(context);
  std::vector<checks::Candidate> candidates = checks::candidates(context.execution());
  if (std::erase_if(candidates, [](const checks::Candidate& c) { return c.emulated; }) > 0) {
    context.note({"cuda is left out: an emulator's speed says nothing about a GPU's"});
  }
  const std::vector<checks::BenchJob> jobs = chosen_jobs(arguments.jobs);
  const Mesh mesh =
      arguments.mesh.empty() ? examples::lumpy_torus(arguments.vertices) : read_mesh(arguments.mesh);

  if (!arguments.json) {
    context.out() << fmt::format("{}, {} iterations of {} passes\n{:<19}{:<13}{:>7}{:>11}{:>20}{:>9}\n",
                                 counted_vertices(mesh.vertex_count()), arguments.settings.iterations,
                                 arguments.settings.local_iterations, "job", "backend", "frames", "frames/s",
                                 "ms/frame/iteration", "error");
  }
  Strings results;
  for (const checks::BenchJob& job : jobs) {
    const auto time = job.prepare(mesh, arguments.settings);
    for (const auto& [label, execution, emulated] : candidates) {
      const checks::Timing timing = time(execution);
      if (timing.frames == 0) continue;
      if (!(timing.error <= job.tolerance)) {
        fail<Error>("{} on {} is {:.1e} from the reference, so its time is withheld", job.name, label,
                    timing.error);
      }
      const double rate = static_cast<double>(timing.frames) / timing.seconds;
      results.push_back(fmt::format(
          R"({{"job": "{}", "backend": "{}", "frames": {}, "seconds": {:.6g}, "frames_per_second": {:.6g}, "seconds_per_frame_iteration": {:.6g}, "error": {:.3g}}})",
          job.name, label, timing.frames, timing.seconds, rate, timing.seconds_per_iteration, timing.error));
      if (arguments.json) continue;
      context.out() << fmt::format("{:<19}{:<13}{:>7}{:>11.1f}{:>20}{:>9.0e}\n", job.name, label,
                                   timing.frames, rate,
                                   timing.seconds_per_iteration == 0
                                       ? ""
                                       : fmt::format("{:.4f}", 1e3 * timing.seconds_per_iteration),
                                   timing.error)
                    << std::flush;
    }
  }
  context.report("timings", json_list(results));
  if (!arguments.json) return;
  context.out() << fmt::format(
      "{{\n\"version\": 1,\n\"pliant\": \"{}\",\n\"vertices\": {},\n\"iterations\": "
      "{},\n\"local_iterations\": {},\n\"threads\": {},\n\"devices\": {},\n\"timings\": {}\n}}\n",
      PLIANT_VERSION, mesh.vertex_count(), arguments.settings.iterations, arguments.settings.local_iterations,
      context.execution().threads, devices_json(), json_list(results));
}

}  // namespace pliant::cli
