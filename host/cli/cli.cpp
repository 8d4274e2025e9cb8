#include "cli/cli.hpp"

#include <unistd.h>

#include <iostream>

#include "cli/batch_report.hpp"
#include "cli/process.hpp"
#include "cli/restart.hpp"
#include "core/fail.hpp"
#include "files/text.hpp"
#include "jobs/run.hpp"

namespace pliant::cli {
namespace {

using jobs::Strings;

/// Shows what a job says, with a progress bar on a terminal.
class Display {
 public:
  Display(const Console& console, Verbosity verbosity) : console_(console) {
    observer_.print = [this](const std::string& text) {
      erase_bar();
      console_.out << text << std::flush;
    };
    if (verbosity == Verbosity::kQuiet) return;
    observer_.say = [this](const std::string& line) {
      erase_bar();
      console_.err << line << '\n';
    };
    if (verbosity == Verbosity::kVerbose) observer_.describe = observer_.say;
    if (!console.interactive) return;
    observer_.progress = [this](std::size_t done, std::size_t total) {
      show(fmt::format("{} {} of {} frames", progress_bar(done, total), done, total));
    };
    observer_.stage = [this](const std::string& name, const std::string& file) {
      // A line that wraps could not be erased.
      show(fmt::format("{} {:.48}", name, io::one_line(std::filesystem::path(file).filename().string())));
    };
  }
  Display(const Display&) = delete;
  Display& operator=(const Display&) = delete;
  ~Display() { erase_bar(); }

  [[nodiscard]] const Observer& observer() const { return observer_; }

 private:
  void show(const std::string& line) {
    erase_bar();
    console_.err << '\r' << line << std::flush;
    bar_shown_ = true;
  }
  void erase_bar() {
    if (std::exchange(bar_shown_, false)) console_.err << "\r\x1B[K" << std::flush;
  }

  const Console& console_;
  Observer observer_;
  bool bar_shown_ = false;
};

/// If the GPU is lost, the process starts again with `arguments`.
int run_jobs_file(const Invocation& invocation, const Strings& arguments, const Console& console) {
  if (invocation.clustered) {
    fail("--dask, --scheduler and --workers need the command of the Python package, with its dask extra");
  }
  JobsFile file(*invocation.batch);
  // A restarted batch has work to report, whatever has become of the GPU.
  if (!handover()) file.require_backend();
  BatchReport report(file, console, invocation.verbosity == Verbosity::kQuiet, handover());
  const LastAction last([&] { report.interrupt(); });
  if (!report.run()) {
    restart(arguments, report.save());
    report.give_up();
  }
  return report.finish();
}

void run_action(const Invocation& invocation, const Observer& observer) {
  const JobOptions& common = invocation.common;
  if (invocation.name != "devices" && common.backend != Backend::kAuto) resolve_backend(common.execution());
  jobs::Plans plans(0);
  jobs::Workbench workbench(plans);
  jobs::Context context(invocation.name, common, workbench, observer);
  invocation.action(context);
  context.finish();
}

int run_or_throw(const Strings& arguments, const Console& console) {
  const std::optional<Invocation> invocation = Parser().parse(arguments, console);
  if (!invocation) return jobs::kDone;
  if (invocation->name.empty()) return jobs::kBadInput;
  if (invocation->batch) return run_jobs_file(*invocation, arguments, console);

  Display display(console, invocation->verbosity);
  if (invocation->job) {
    Session(0).run(*invocation->job, display.observer());
  } else {
    run_action(*invocation, display.observer());
  }
  if (!console.out.flush()) {
    die_if_unread();
    fail<OutputError>("standard output cannot be written");
  }
  return jobs::kDone;
}

}  // namespace

std::string progress_bar(std::size_t done, std::size_t total) {
  constexpr std::size_t kWidth = 30;
  return fmt::format("[{:<{}}]", std::string(kWidth * done / total, '#'), kWidth);
}

Console standard_console() { return {std::cout, std::cerr, isatty(STDERR_FILENO) != 0}; }

int run_as_program(const Strings& arguments) {
  take_over_process();
  try {
    return run_or_throw(arguments, standard_console());
  } catch (const std::exception&) {
    const jobs::Failure failure = jobs::current_failure(arguments.empty() ? "" : arguments[0]);
    std::cerr << "pliant: error: " << failure.message << '\n';
    return failure.status;
  }
}

}  // namespace pliant::cli
