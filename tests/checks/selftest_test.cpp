// What `pliant selftest` says of its checks, held to what the emulator sees them do.

#include "emulator/emulator.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

TEST(Selftest, ListsCusparseForExactlyTheChecksThatCallIt) {
  constexpr Execution kCusparse{.backend = Backend::kCuda, .triangular_solve = TriangularSolve::kCusparse};
  emulator::reset({.cusparse_installed = false});
  for (const checks::Check& check : checks::all_checks(checks::Form::kShort)) {
    const std::string outcome = error_of<Error>([&] { check.error(kCusparse); });
    EXPECT_EQ(outcome.find("cuSPARSE") != std::string::npos, check.applies_to(kCusparse))
        << check.name << ": " << outcome;
  }
}

TEST(Selftest, TheShortFormHasEveryCheckAndFewerLaunches) {
  const auto run = [](checks::Form form) {
    emulator::reset();
    std::vector<std::string> names;
    for (const checks::Check& check : checks::all_checks(form)) {
      EXPECT_LE(check.error({.backend = Backend::kCuda}), check.tolerance) << check.name;
      names.push_back(check.name);
    }
    return std::pair(names, emulator::counters().launches);
  };
  const auto [full, full_launches] = run(checks::Form::kFull);
  const auto [brief, brief_launches] = run(checks::Form::kShort);
  EXPECT_EQ(brief, full);
  EXPECT_LT(brief_launches, full_launches * 2 / 3);
}

}  // namespace
}  // namespace pliant::test
