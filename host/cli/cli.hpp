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

/// Runs one command line, without the program's name. It does not throw.
int run(std::vector<std::string> arguments, const Console& console);

}  // namespace pliant::cli
