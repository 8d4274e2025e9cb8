#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/cli.hpp"
#include "cli/workbench.hpp"
#include "io/output_file.hpp"
#include "pliant/backend.hpp"
#include "pliant/io.hpp"

namespace pliant::cli {

/// The options that every command takes.
struct CommonArguments {
  Execution execution;
  /// Set where `execution` has the user's own choice.
  std::optional<int> device;
  std::optional<UpAxis> up_axis;
  std::optional<double> meters_per_unit;
  std::optional<double> fps;
  std::size_t start_frame = 0;
  std::string report;
  bool quiet = false;
};

/// What a running command talks to: the console, and the report if one was asked for.
class Context {
 public:
  /// Opens the report, so that a bad path fails before the work.
  Context(const CommonArguments& arguments, std::string_view command, const Console& console,
          Workbench& workbench);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { erase_bar(); }

  [[nodiscard]] const Execution& execution() const { return arguments_.execution; }
  [[nodiscard]] std::optional<double> fps() const { return arguments_.fps; }

  [[nodiscard]] std::ostream& out() const { return console_.out; }
  [[nodiscard]] double seconds() const;
  [[nodiscard]] const Notes& notes() const { return notes_; }

  [[nodiscard]] Workbench& workbench() const { return workbench_; }
  /// These are read or made once for all the jobs of a batch. `key` has to hold all that the plan depends on,
  /// and `bytes` is a guess at its size.
  [[nodiscard]] std::shared_ptr<const Mesh> mesh(const std::string& path) const;
  template <class Make>
  auto plan(const std::string& key, std::size_t bytes, const Make& make) const {
    return workbench_.plans().get(key, make, [bytes](const auto&) { return bytes; });
  }
  /// For the key of a workspace, or of a plan that a backend makes.
  [[nodiscard]] std::string execution_key() const;
  [[nodiscard]] std::string backend_key() const;

  void say(std::string_view summary);
  void note(const Notes& notes);
  void progress(std::size_t done, std::size_t total);

  /// Says what was written and on which backend, and reports it.
  void wrote(const std::string& path, std::size_t frames, std::string_view of, Backend backend);
  /// The rate and first number that outputs get; `fps` stands where the user gave none.
  [[nodiscard]] WriteOptions write_options(double fps = kDefaultFps) const {
    return {.fps = arguments_.fps.value_or(fps),
            .start_frame = arguments_.start_frame,
            .up_axis = arguments_.up_axis,
            .meters_per_unit = arguments_.meters_per_unit};
  }

  /// Refuses an output, or the report, that would replace an input or another output.
  void protect(const std::vector<std::string>& inputs, std::vector<std::string> outputs) const;

  [[nodiscard]] bool reporting() const { return report_ != nullptr; }
  /// Both take JSON text. Frames go straight to the file, so that memory does not grow with them.
  void report_frame(std::string_view json);
  void report(std::string_view key, std::string_view json);
  void commit_report();

 private:
  void erase_bar();

  CommonArguments arguments_;
  Console console_;
  Workbench& workbench_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::unique_ptr<io::OutputFile> report_;
  std::string report_fields_;
  std::size_t reported_frames_ = 0;
  Notes notes_;
  std::vector<std::string> written_;
  bool bar_shown_ = false;
};

std::string progress_bar(std::size_t done, std::size_t total);

/// Any bytes as a JSON string.
std::string json_string(std::string_view text);
std::string json_strings(const std::vector<std::string>& texts);
/// JSON texts as a list, one on each line.
std::string json_list(const std::vector<std::string>& items);

}  // namespace pliant::cli
