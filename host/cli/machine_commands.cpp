// pliant devices and selftest.

#include <fmt/format.h>

#include <ostream>

#include "checks/selftest.hpp"
#include "cli/commands.hpp"
#include "core/fail.hpp"

namespace pliant::cli {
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

}  // namespace pliant::cli
