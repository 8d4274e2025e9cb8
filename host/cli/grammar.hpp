#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "cli/cli.hpp"
#include "jobs/options.hpp"
#include "pliant/batch.hpp"

namespace pliant::jobs {
class Context;
}

namespace pliant::cli {

/// `pliant batch`.
struct BatchCommand {
  std::string jobs{};
  /// Its threads, memory and device are those of `common`.
  BatchOptions options{};
  /// What each job has unless it says otherwise, but for the report, which is the batch's own.
  JobOptions common{};
};
/// Without the rows of `common`.
void declare(jobs::Table& table, BatchCommand& command);

enum class Verbosity { kQuiet, kNormal, kVerbose };

/// A command line that has been understood, and not yet run. It has one of `job`, `batch` and `action`.
struct Invocation {
  std::string name{};
  JobOptions common{};
  Verbosity verbosity = Verbosity::kNormal;
  std::optional<Job> job{};
  std::optional<BatchCommand> batch{};
  /// Whether the batch asks for what only the Python package has.
  bool clustered = false;
  std::function<void(jobs::Context&)> action{};
};

/// Parses any number of command lines.
class Parser {
 public:
  /// `defaults` stand for the common options that a line does not give.
  explicit Parser(const JobOptions& defaults = {});
  ~Parser();

  /// Throws `InputError`. Where the line names no command, the result has no name; where it asks for help or
  /// the version, there is none. Both print to the console.
  std::optional<Invocation> parse(jobs::Strings arguments, const Console& console);

 private:
  class Grammar;
  std::unique_ptr<Grammar> grammar_;
};

}  // namespace pliant::cli
