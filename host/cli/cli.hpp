#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>
#include <vector>

namespace pliant::cli {

struct Console {
  std::ostream& out;
  std::ostream& err;
  /// Whether `err` is a terminal, which gets a progress bar.
  bool interactive = false;
};

Console standard_console();

std::string progress_bar(std::size_t done, std::size_t total);

/// Runs one command line, without the program's name, as all that the process does: it takes over Ctrl-C,
/// and prints any error.
int run_as_program(const std::vector<std::string>& arguments);

}  // namespace pliant::cli
