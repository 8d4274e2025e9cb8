#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <sstream>

#include "batch/jobs.hpp"
#include "io/json.hpp"
#include "io/sequence.hpp"

namespace pliant::batch {
namespace {

/// The others write nothing that a rerun could check, or would disturb the rest.
constexpr std::array kCommands{"transfer", "correspond", "arap", "lattice", "tool",    "animate", "morph",
                               "creature", "route",      "play", "convert", "preview", "info"};

/// People write `"--frames", 10` as often as `"--frames", "10"`.
std::string word_of(const io::JsonView& value) {
  const std::string word = value.raw().is_number() ? value.raw().dump() : value.text();
  if (word.find('\0') != std::string::npos) value.error("it holds a null character");
  return word;
}

void understand(const io::JsonView& line, cli::Parser& parser, Job& job) {
  if (line.has("id")) job.id = word_of(line["id"]);
  line.allow_only({"id", "args", "version"});
  if (line.has("version")) line.require_version();
  if (line["args"].size() == 0) line["args"].error("it is empty");
  for (const io::JsonView& word : line.list("args")) job.arguments.push_back(word_of(word));

  std::ostringstream unheard;
  std::optional<cli::Invocation> invocation = parser.parse(job.arguments, {unheard, unheard});
  if (!invocation || std::find(kCommands.begin(), kCommands.end(), invocation->name) == kCommands.end()) {
    line["args"].error("a job is one of {}", fmt::join(kCommands, ", "));
  }
  job.invocation = std::move(*invocation);
}

}  // namespace

std::string Job::label() const {
  return id.empty() ? fmt::format("the job on line {}", line)
                    : fmt::format("{} (line {})", io::one_line(id), line);
}

std::vector<Job> read_jobs(const std::filesystem::path& path, const cli::CommonArguments& defaults) {
  const std::string text = io::read_text(path);
  cli::Parser parser(path.parent_path(), defaults);
  std::vector<Job> jobs;
  bool any_object = false;
  std::istringstream lines(text);
  std::size_t number = 0;
  for (std::string whole; std::getline(lines, whole);) {
    const std::string place = fmt::format("{}:{}", path.string(), ++number);
    // Files that were joined end to end may each have had a byte-order mark, which the JSON parser passes.
    const std::string_view line = io::trimmed(whole);
    if (line.empty() || line.starts_with('#') || line.starts_with("//")) continue;
    Job& job = jobs.emplace_back(Job{.line = number});
    try {
      const io::Json json = io::parse_strict_json(line, place);
      any_object = any_object || json.is_object();
      understand({json, place}, parser, job);
    } catch (const InputError& error) {
      job.error = io::one_line(error.what());
      // Those that read its output have to fail with it, and not take an older file for that.
      for (std::size_t i = 1; i < job.arguments.size(); ++i) {
        if (job.arguments[i - 1] != "-o" && job.arguments[i - 1] != "--output") continue;
        job.invocation.outputs.push_back(io::path_from(path.parent_path(), job.arguments[i]).string());
      }
    }
  }
  if (!any_object) {
    fail(
        R"({}: it holds no job; each line is one, such as {{"id": "a", "args": ["convert", "a.obj", "-o", "a.glb"]}})",
        path.string());
  }
  return jobs;
}

}  // namespace pliant::batch
