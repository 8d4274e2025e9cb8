#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/commands.hpp"

namespace pliant::cli {

/// A command line that has been understood, and not yet run.
struct Invocation {
  std::string name{};
  CommonArguments common{};
  std::function<void(Context&)> action{};
  /// The files and patterns that its arguments name.
  Strings inputs{};
  Strings outputs{};
  /// Equal for commands that are likely to share a plan.
  std::string kinship{};
  /// Only for `batch`, which has no action.
  std::optional<BatchArguments> batch{};
};

/// Parses any number of command lines.
class Parser {
 public:
  /// For the jobs of a batch, `folder` is where paths start, and `defaults` are the batch's own options.
  explicit Parser(std::optional<std::filesystem::path> folder = {}, const CommonArguments& defaults = {});
  ~Parser();

  /// Throws `InputError`. Where the line names no command, the result has no name; where it asks for help or
  /// the version, there is none. Both print to the console.
  std::optional<Invocation> parse(Strings arguments, const Console& console);

 private:
  class Grammar;
  std::unique_ptr<Grammar> grammar_;
};

}  // namespace pliant::cli
