#include "cli/cli.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <iostream>
#include <new>
#include <thread>

#include "batch/batch.hpp"
#include "cli/grammar.hpp"
#include "cli/restart.hpp"
#include "interrupt.hpp"
#include "io/text.hpp"

namespace pliant::cli {
namespace {

/// On Ctrl-C or a scheduler's SIGTERM, removes the temporary files and then dies of that signal. The handler
/// only wakes a thread to do so, as it may run on any other, in the middle of anything.
void clean_up_on_signals() {
  static sem_t arrived;
  static std::atomic<int> which;
  sem_init(&arrived, 0, 0);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) continue;
    action = {};
    action.sa_flags = SA_RESTART;
    action.sa_handler = [](int number) {
      which = number;
      sem_post(&arrived);
    };
    sigaction(signal, &action, nullptr);
  }
  std::thread([] {
    while (sem_wait(&arrived) != 0) {
    }
    io::abandon_outputs();
    std::signal(which, SIG_DFL);
    std::raise(which);
  }).detach();
  // A file-size limit then fails the write, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
}

int run_or_throw(const Strings& arguments, const Console& console) {
  const std::optional<Invocation> invocation = Parser().parse(arguments, console);
  if (!invocation) return kDone;
  if (invocation->name.empty()) return kBadInput;
  const Execution& execution = invocation->common.execution;
  // A backend that is missing fails before any work. A restarted batch has work to report, whatever has
  // become of the GPU.
  if (invocation->name != "devices" && execution.backend != Backend::kAuto && !handover()) {
    resolve_backend(execution);
  }
  if (invocation->batch) return batch::run_command(*invocation, arguments, console);

  Plans plans(0);
  Workbench workbench(plans);
  Context context(invocation->common, invocation->name, console, workbench);
  invocation->action(context);
  context.commit_report();
  if (!console.out.flush()) fail<OutputError>("standard output cannot be written");
  return kDone;
}

}  // namespace

Failure current_failure() {
  try {
    throw;
  } catch (const Interrupted&) {
    throw;
  } catch (const InputError& error) {
    return {io::one_line(error.what()), kBadInput};
  } catch (const BackendUnavailable& error) {
    return {io::one_line(error.what()), kUnavailable};
  } catch (const std::bad_alloc&) {
    return {"out of memory; try a lower --memory, or --solver cg", kFailed};
  } catch (const std::exception& error) {
    return {io::one_line(error.what()), kFailed};
  }
}

Console standard_console() { return {std::cout, std::cerr, isatty(STDERR_FILENO) != 0}; }

int run_as_program(const Strings& arguments) {
  clean_up_on_signals();
  try {
    return run_or_throw(arguments, standard_console());
  } catch (const std::exception&) {
    const Failure failure = current_failure();
    std::cerr << "pliant: error: " << failure.message << '\n';
    return failure.status;
  }
}

}  // namespace pliant::cli
