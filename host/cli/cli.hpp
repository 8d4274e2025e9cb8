#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace pliant::cli {

enum ExitStatus : int { kDone = 0, kFailed = 1, kBadInput = 2, kUnavailable = 3 };

struct Console {
  std::ostream& out;
  std::ostream& err;
  /// Whether `err` is a terminal, which gets a progress bar.
  bool interactive = false;
};

Console standard_console();

struct Failure {
  std::string message;
  ExitStatus status;
};

/// Of the exception that is being handled, on one line. It lets `Interrupted` pass.
Failure current_failure();

/// Runs one command line, without the program's name, as all that the process does: it takes over Ctrl-C,
/// and prints any error.
int run_as_program(const std::vector<std::string>& arguments);

}  // namespace pliant::cli
