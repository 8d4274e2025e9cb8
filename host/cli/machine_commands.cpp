// pliant devices and selftest.

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <ostream>

#include "checks/selftest.hpp"
#include "cli/commands.hpp"
#include "core/fail.hpp"
#include "io/text.hpp"

namespace pliant::cli {

using Json = nlohmann::ordered_json;

std::string devices_json() {
  Json list = Json::array();
  for (const DeviceInfo& device : devices()) {
    list.push_back({{"backend", to_string(device.backend)},
                    {"ordinal", device.ordinal},
                    {"available", device.available},
                    {"emulated", device.emulated},
                    {"description", io::to_utf8(device.description)}});
  }
  return list.dump(1);
}

void mention_missing_backends(Context& context) {
  for (const DeviceInfo& device : devices()) {
    if (!device.available) {
      context.note({fmt::format("{} is left out: {}", to_string(device.backend), device.description)});
    }
  }
}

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

void run_selftest(const SelftestArguments& arguments, Context& context) {
  mention_missing_backends(context);
  const std::vector<checks::Check> all =
      checks::all_checks(arguments.brief ? checks::Form::kShort : checks::Form::kFull);
  Json results = Json::array();
  std::size_t failures = 0;
  for (const auto& [label, execution, emulated] : checks::candidates(context.execution())) {
    // The short form is for sanitizers, whose time is better spent on Pliant's kernels than on cuSPARSE's.
    if (arguments.brief && execution.triangular_solve == TriangularSolve::kCusparse) continue;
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
      context.out() << fmt::format("{:<5}{:<24}{:<37}{}\n", passed ? "ok" : "FAIL", label, check.name,
                                   outcome)
                    << std::flush;
      results.push_back(
          {{"backend", label}, {"check", check.name}, {"passed", passed}, {"outcome", io::to_utf8(outcome)}});
    }
  }
  context.out() << fmt::format("{} passed, {} failed\n", results.size() - failures, failures);
  context.report("checks", results.dump(1));
  if (failures == 0) return;
  context.commit_report();
  fail<Error>("{} failed", counted(failures, "check"));
}

}  // namespace pliant::cli
