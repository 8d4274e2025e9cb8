// pliant devices and selftest.

#include <fmt/format.h>

#include "checks/selftest.hpp"
#include "cli/commands.hpp"
#include "core/fail.hpp"

namespace pliant::cli {

Json devices_json() {
  Json list = Json::array();
  for (const DeviceInfo& device : devices()) {
    list.push_back({{"backend", to_string(device.backend)},
                    {"ordinal", device.ordinal},
                    {"available", device.available},
                    {"emulated", device.emulated},
                    {"description", device.description}});
  }
  return list;
}

void mention_missing_backends(Context& context) {
  for (const DeviceInfo& device : devices()) {
    if (!device.available) {
      context.note({fmt::format("{} is left out: {}", to_string(device.backend), device.description)});
    }
  }
}

void declare(jobs::Table& table, DevicesCommand& command) { table.flag("json", command.json, "Print JSON"); }

void execute(const DevicesCommand& command, Context& context) {
  context.report("devices", devices_json());
  if (command.json) {
    context.print(jobs::dump(devices_json(), 1) + '\n');
    return;
  }
  for (const DeviceInfo& device : devices()) {
    const std::string number =
        device.backend == Backend::kCuda && device.available ? fmt::format(":{}", device.ordinal) : "";
    context.print(fmt::format("{:<11}{}{}\n", std::string(to_string(device.backend)) + number,
                              device.available ? "" : "unavailable: ", device.description));
  }
}

void declare(jobs::Table& table, SelftestCommand& command) {
  table.flag("short", command.brief, "Smaller inputs and no cuSPARSE, for a run under a sanitizer");
}

void execute(const SelftestCommand& command, Context& context) {
  mention_missing_backends(context);
  const std::vector<checks::Check> all =
      checks::all_checks(command.brief ? checks::Form::kShort : checks::Form::kFull);
  Json results = Json::array();
  std::size_t failures = 0;
  for (const auto& [label, execution, emulated] : checks::candidates(context.options().execution())) {
    // The short form is for sanitizers, whose time is better spent on Pliant's kernels than on cuSPARSE's.
    if (command.brief && execution.triangular_solve == TriangularSolve::kCusparse) continue;
    for (const checks::Check& check : all) {
      if (!check.applies_to(execution)) continue;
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
      context.print(fmt::format("{:<5}{:<24}{:<37}{}\n", passed ? "ok" : "FAIL", label, check.name, outcome));
      results.push_back(
          {{"backend", label}, {"check", check.name}, {"passed", passed}, {"outcome", outcome}});
    }
  }
  context.print(fmt::format("{} passed, {} failed\n", results.size() - failures, failures));
  context.report("checks", results);
  if (failures == 0) return;
  context.finish();
  fail<Error>("{} failed", counted(failures, "check"));
}

}  // namespace pliant::cli
