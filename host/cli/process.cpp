#include "cli/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

#include "files/output_file.hpp"
#include "pliant/error.hpp"

namespace pliant::cli {
namespace {

struct Ending {
  std::mutex mutex;
  std::function<void()> action;
};

Ending& ending() {
  static Ending instance;
  return instance;
}

void die_of(int signal) {
  ending().mutex.lock();
  try {
    if (ending().action) ending().action();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the signal is what the process ends with.
  }
  io::abandon_outputs();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// The handler only wakes a thread, as it may run on any other, in the middle of anything.
void clean_up_on_signals() {
  static sem_t arrived;
  static std::atomic<int> which;
  sem_init(&arrived, 0, 0);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGXCPU}) {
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
    die_of(which);
  }).detach();
}

}  // namespace

void take_over_process() {
  // Each gets the lowest free number. They are opened to read, so that printing a result to one still fails.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
  clean_up_on_signals();
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
}

void die_if_unread() {
  pollfd output{.fd = STDOUT_FILENO, .events = 0, .revents = 0};
  if (::poll(&output, 1, 0) > 0 && (output.revents & POLLERR) != 0) die_of(SIGPIPE);
}

LastAction::LastAction(std::function<void()> action) {
  const std::scoped_lock lock(ending().mutex);
  ending().action = std::move(action);
}

LastAction::~LastAction() {
  const std::scoped_lock lock(ending().mutex);
  ending().action = nullptr;
}

}  // namespace pliant::cli
