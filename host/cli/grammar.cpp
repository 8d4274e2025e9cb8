// Turns the tables of options into the command line's grammar. Only this file includes CLI11, which is slow
// to compile.

#include "cli/grammar.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>
#include <ostream>

#include "cli/commands.hpp"
#include "core/fail.hpp"
#include "files/text.hpp"
#include "formats/formats.hpp"
#include "jobs/tables.hpp"

namespace pliant::cli {
namespace {

using jobs::Option;

CLI::Option* add_option(CLI::App& app, const Option& row) {
  const std::string name = row.is_positional ? row.name : (row.name == "output" ? "-o,--" : "--") + row.name;
  switch (row.arity) {
    case Option::Arity::kFlag:
      return app.add_flag_function(
          name, [set = row.set](std::int64_t count) { set(count > 0 ? Strings{"true"} : Strings{}); },
          row.help);
    case Option::Arity::kSwitch:
      return app.add_flag_function(
          name + ",!--no-" + row.name,
          [set = row.set](std::int64_t count) { set({count > 0 ? "true" : "false"}); }, row.described());
    case Option::Arity::kOne:
    case Option::Arity::kOptional:
      return app.add_option_function<std::string>(
          name, [set = row.set](const std::string& word) { set({word}); }, row.described());
    case Option::Arity::kThree:
      return app.add_option_function<Strings>(name, row.set, row.described())->expected(3);
    default:
      return app.add_option_function<Strings>(name, row.set, row.described())
          ->allow_extra_args(row.arity == Option::Arity::kMany);
  }
}

void add_options(CLI::App& app, const jobs::Table& table) {
  std::map<std::string, CLI::Option*> added;
  for (const Option& row : table.rows()) {
    if (!row.is_listed) continue;
    CLI::Option* const option = added[row.name] = add_option(app, row)->required(row.is_required);
    option->type_name(row.implied.empty() ? row.type : '[' + row.type + ']')->group(row.group);
  }
  for (const Option& row : table.rows()) {
    for (const std::string& other : row.excluded) added.at(row.name)->excludes(added.at(other));
    for (const std::string& other : row.needed) added.at(row.name)->needs(added.at(other));
  }
}

/// `--clip` takes the words after its first as long as they are no options and no files, so that a command's
/// input may follow it.
void name_each_clip(Strings& arguments) {
  for (std::size_t i = 0; i + 2 < arguments.size() && arguments[i] != "--"; ++i) {
    const std::string& next = arguments[i + 2];
    if (arguments[i] == "--clip" && !next.starts_with('-') && io::find_format(next) == nullptr) {
      arguments.insert(arguments.begin() + static_cast<std::ptrdiff_t>(i + 2), "--clip");
    }
  }
}

}  // namespace

void declare(jobs::Table& table, BatchCommand& command) {
  table
      .input("jobs", command.jobs,
             R"(A job a line: {"id": "a", "args": ["convert", "a.obj", "-o", "a.glb"]})")
      .positional()
      .required();
  jobs::declare(table, command.options);
}

class Parser::Grammar {
 public:
  explicit Grammar(JobOptions defaults) : defaults_(std::move(defaults)) {
    app_.set_version_flag("--version", "pliant " PLIANT_VERSION);
    app_.require_subcommand(0, 1);
    jobs::declare(common_table_, found_.common);
    add_common(app_);
    for (const Job& blank : jobs::blank_jobs()) {
      add_command(std::string(jobs::command_of(blank)), std::string(jobs::purpose_of(blank)), blank,
                  [this](Job job) {
                    jobs::common_of(job) = found_.common;
                    found_.job = std::move(job);
                  });
    }
    add_batch();
    add_action<StudioCommand>("studio", "See a result and correct it, in a browser");
    add_action<ExampleCommand>("example", "Write generated characters, motion and markers to try things on");
    add_action<DevicesCommand>("devices", "List the backends on this machine");
    add_action<SelftestCommand>("selftest", "Hold every kernel on every backend to the reference");
    add_action<BenchCommand>("bench", "Time each job on each backend");
  }

  std::optional<Invocation> parse(Strings arguments, const Console& console) {
    app_.clear();
    found_ = {.common = defaults_};
    for (const auto& [name, command] : commands_) command.reset();
    if (!arguments.empty() && !arguments[0].starts_with('-') && !commands_.contains(arguments[0])) {
      fail("{}: there is no such command; see pliant --help", arguments[0]);
    }
    fill_in_implied(arguments);
    name_each_clip(arguments);
    try {
      std::reverse(arguments.begin(), arguments.end());
      app_.parse(arguments);
    } catch (const CLI::Success& help) {
      app_.exit(help, console.out, console.err);
      return {};
    } catch (const CLI::ParseError& error) {
      const std::vector<CLI::App*> chosen = app_.get_subcommands();
      fail("{}; see pliant {}--help", error.what(), chosen.empty() ? "" : chosen[0]->get_name() + " ");
    }
    if (app_.get_subcommands().empty()) {
      console.err << app_.help();
      return found_;
    }
    found_.name = app_.get_subcommands()[0]->get_name();
    commands_.at(found_.name).deliver();
    return found_;
  }

 private:
  struct Command {
    std::function<void()> reset;
    /// Puts a copy of what was just parsed into `found_`.
    std::function<void()> deliver;
  };

  template <class Value, class Deliver>
  CLI::App& add_command(const std::string& name, const std::string& help, const Value& blank,
                        Deliver deliver) {
    using jobs::declare;
    const auto value = std::make_shared<Value>(blank);
    commands_[name] = {[value, blank] { *value = blank; }, [value, deliver] { deliver(*value); }};
    jobs::Table table;
    declare(table, *value);
    CLI::App& command = *app_.add_subcommand(name, help);
    add_options(command, table);
    add_common(command);
    return command;
  }

  template <class Value>
  void add_action(const std::string& name, const std::string& help) {
    add_command(name, help, Value{}, [this](const Value& value) {
      found_.action = [value](Context& context) { execute(value, context); };
    });
  }

  void add_common(CLI::App& app) {
    add_options(app, common_table_);
    const std::string& group = common_table_.rows().back().group;
    app.add_flag_callback(
           "-q,--quiet", [this] { found_.verbosity = Verbosity::kQuiet; }, "Print only errors")
        ->group(group);
    app.add_flag_callback(
           "-v,--verbose", [this] { found_.verbosity = Verbosity::kVerbose; },
           "Also print what was done unasked, and not only warnings")
        ->group(group);
  }

  void add_batch() {
    CLI::App& batch = add_command(
        "batch", "Run a file of jobs, and skip those that are already done", BatchCommand{},
        [this](const BatchCommand& command) { found_.batch.emplace(command).common = found_.common; });
    // The Python package takes these out of the line before it comes here.
    const auto cluster = [this](const std::string& /*word*/) { found_.clustered = true; };
    const std::string group = "With the Python package's dask extra";
    batch
        .add_flag("--dask", found_.clustered,
                  "Run on a cluster; by default a local one, with a worker for each GPU")
        ->group(group);
    batch
        .add_option_function<std::string>("--scheduler", cluster,
                                          "That of a running cluster, or its scheduler file")
        ->type_name("ADDRESS")
        ->group(group);
    batch.add_option_function<std::string>("--workers", cluster, "In the local cluster")
        ->type_name("N")
        ->group(group);
  }

  /// An option whose number may be left out takes the next word only if that is a number, and not a file.
  void fill_in_implied(Strings& arguments) const {
    for (std::size_t i = 0; i < arguments.size() && arguments[i] != "--"; ++i) {
      const Option* const row =
          arguments[i].starts_with("--") ? common_table_.find(arguments[i].substr(2)) : nullptr;
      if (row != nullptr && !row->implied.empty() &&
          (i + 1 == arguments.size() || !io::parse_number(arguments[i + 1]))) {
        arguments[i] += '=' + row->implied;
      }
    }
  }

  CLI::App app_{"Pliant deforms and animates meshes in large batches.", "pliant"};
  JobOptions defaults_;
  Invocation found_;
  jobs::Table common_table_;
  std::map<std::string, Command> commands_;
};

Parser::Parser(const JobOptions& defaults) : grammar_(std::make_unique<Grammar>(defaults)) {}

Parser::~Parser() = default;

std::optional<Invocation> Parser::parse(Strings arguments, const Console& console) {
  return grammar_->parse(std::move(arguments), console);
}

}  // namespace pliant::cli
