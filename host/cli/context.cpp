#include "cli/context.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <ostream>
#include <set>

#include "core/fail.hpp"
#include "io/formats.hpp"
#include "io/sequence.hpp"
#include "io/text.hpp"

namespace pliant::cli {

namespace fs = std::filesystem;

Context::Context(const CommonArguments& arguments, std::string_view command, const Console& console,
                 Workbench& workbench)
    : arguments_(arguments), console_(console), workbench_(workbench) {
  if (arguments.report.empty()) return;
  if (io::find_format(arguments.report) != nullptr) {
    fail("{}: a report is JSON, not a mesh; name it .json", arguments.report);
  }
  report_ = std::make_unique<io::OutputFile>(arguments.report);
  report_->write(fmt::format("{{\n\"version\": 1,\n\"command\": \"{}\",\n", command));
}

double Context::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

std::shared_ptr<const Mesh> Context::mesh(const std::string& path) const {
  return workbench_.plans().get(
      path, [&] { return read_mesh(path); },
      [](const Mesh& mesh) { return 48 * mesh.vertex_count() + 16 * mesh.corners.size(); });
}

std::string Context::backend_key() const {
  return fmt::format(" {} {}", to_string(execution().backend),
                     static_cast<int>(execution().triangular_solve));
}

std::string Context::execution_key() const {
  return backend_key() +
         fmt::format(" {} {} {}", execution().device, execution().threads, execution().memory);
}

void Context::erase_bar() {
  if (std::exchange(bar_shown_, false)) console_.err << "\r\x1B[K" << std::flush;
}

void Context::say(std::string_view summary) {
  erase_bar();
  if (!arguments_.quiet) console_.err << io::one_line(summary) << '\n';
}

void Context::note(const Notes& notes) {
  for (const std::string& text : notes) {
    if (std::find(notes_.begin(), notes_.end(), text) != notes_.end()) continue;
    notes_.push_back(text);
    say("note: " + text);
  }
}

void Context::progress(std::size_t done, std::size_t total) {
  if (!console_.interactive || arguments_.quiet) return;
  console_.err << fmt::format("\r{} {} of {} frames", progress_bar(done, total), done, total) << std::flush;
  bar_shown_ = true;
}

void Context::wrote(const std::string& path, std::size_t frames, std::string_view of, Backend backend) {
  say(fmt::format("wrote {}: {} of {} on {}, {:.2f} s", path, counted(frames, "frame"), of,
                  to_string(backend), seconds()));
  if (written_.empty()) {
    report("backend", json_string(to_string(backend)));
    report("frames", std::to_string(frames));
  }
  written_.push_back(path);
}

void Context::protect(const std::vector<std::string>& inputs, std::vector<std::string> outputs) const {
  std::set<fs::path> read;
  for (const std::string& input : inputs) {
    Notes ignored;
    if (input.empty()) continue;
    for (const fs::path& file : io::expand_sequences({input}, ignored)) read.insert(io::identity_of(file));
  }
  if (reporting()) outputs.push_back(arguments_.report);
  std::set<fs::path> written;
  for (const std::string& output : outputs) {
    if (!written.insert(io::identity_of(output)).second) fail("{}: two outputs have this name", output);
    std::vector<fs::path> files{output};
    if (const auto pattern = io::NumberedName::parse(output)) {
      for (const auto& [number, file] : pattern->existing()) files.push_back(file);
    }
    for (const fs::path& file : files) {
      std::error_code error;
      if (read.contains(io::identity_of(file)) && fs::exists(file, error)) {
        fail("{}: this is also an input; give the output another name", file.string());
      }
    }
  }
}

void Context::report_frame(std::string_view json) {
  if (reporting()) {
    report_->write(fmt::format("{}\n{}", reported_frames_++ == 0 ? "\"solves\": [" : ",", json));
  }
}

void Context::report(std::string_view key, std::string_view json) {
  report_fields_ += fmt::format("\"{}\": {},\n", key, json);
}

void Context::commit_report() {
  if (!reporting()) return;
  if (!written_.empty()) report("outputs", json_strings(written_));
  report_->write(fmt::format("{}{}\"notes\": {},\n\"seconds\": {:.6f}\n}}\n",
                             reported_frames_ > 0 ? "\n],\n" : "", report_fields_, json_strings(notes_),
                             seconds()));
  report_->commit();
}

std::string progress_bar(std::size_t done, std::size_t total) {
  constexpr std::size_t kWidth = 30;
  return fmt::format("[{:<{}}]", std::string(kWidth * done / total, '#'), kWidth);
}

std::string json_string(std::string_view text) {
  std::string json = "\"";
  for (const char c : io::to_utf8(text)) {
    if (static_cast<unsigned char>(c) < 0x20) {
      json += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      json.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
    }
  }
  return json + '"';
}

std::string json_strings(const std::vector<std::string>& texts) {
  std::string json;
  for (const std::string& text : texts) json.append(json.empty() ? "" : ", ").append(json_string(text));
  return '[' + json + ']';
}

std::string json_list(const std::vector<std::string>& items) {
  return fmt::format("[\n  {}\n]", fmt::join(items, ",\n  "));
}

}  // namespace pliant::cli
