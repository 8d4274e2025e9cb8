#include "cli/jobs_file.hpp"

#include <fmt/format.h>

#include <sstream>

#include "cli/broken_line.hpp"
#include "files/json.hpp"
#include "files/sequence.hpp"
#include "formats/formats.hpp"
#include "jobs/tables.hpp"

namespace pliant::cli {
namespace {

namespace fs = std::filesystem;
using jobs::Strings;

constexpr std::size_t kMaxJobsBytes = std::size_t{512} << 20U;
constexpr std::size_t kMaxLineBytes = std::size_t{16} << 20U;

BatchCommand completed(BatchCommand command) {
  const auto beside = [&](const std::string& ending) {
    return fs::path(command.jobs).replace_extension().string() + ending;
  };
  const auto [index, count] = command.options.shard;
  std::string& report = command.common.report;
  if (report.empty()) {
    report = beside(count == 1 ? ".report.jsonl" : fmt::format(".{}-of-{}.report.jsonl", index, count));
  }
  if (io::identity_of(report) == io::identity_of(command.jobs)) {
    fail("{}: the report would replace the jobs", report);
  }
  if (io::find_format(report) != nullptr) {
    fail("{}: a report is JSON Lines, not a mesh; name it .jsonl", report);
  }
  if (command.options.state.empty()) command.options.state = beside(".state");
  command.options.threads = command.common.threads;
  command.options.memory = command.common.memory;
  command.options.device = command.common.device;
  return command;
}

/// What a job has unless it says otherwise. Its threads, memory and device are its worker's.
JobOptions inherited(JobOptions common) {
  common.threads = 0;
  common.memory = 0;
  common.device.reset();
  common.report.clear();
  return common;
}

/// People write `"--frames", 10` as often as `"--frames", "10"`.
std::string word_of(const io::JsonView& value) {
  const std::string word = value.raw().is_number() ? value.raw().dump() : value.text();
  if (word.find('\0') != std::string::npos) value.error("it holds a null character");
  return word;
}

Job job_of(const io::JsonView& line, Parser& parser) {
  line.allow_only({"id", "args", "version"});
  if (line.has("version")) line.require_version();
  if (line["args"].size() == 0) line["args"].error("it is empty");
  Strings words;
  for (const io::JsonView& word : line.list("args")) words.push_back(word_of(word));

  std::ostringstream unheard;
  const std::optional<Invocation> invocation = parser.parse(words, {unheard, unheard});
  // The other commands write nothing that a rerun could check, or would disturb the rest.
  if (!invocation || !invocation->job) {
    std::vector<std::string_view> commands;
    for (const Job& blank : jobs::blank_jobs()) commands.push_back(jobs::command_of(blank));
    line["args"].error("a job is one of {}", fmt::join(commands, ", "));
  }
  return *invocation->job;
}

bool is_job(std::string_view line) {
  return !line.empty() && !line.starts_with('#') && !line.starts_with("//");
}

/// Refuses a file that is past a limit.
std::size_t count_jobs(std::string_view text, const std::string& name) {
  std::size_t count = 0;
  io::Lines lines(text, name);
  for (std::string_view line; lines.next(line);) {
    if (line.size() > kMaxLineBytes) {
      fail("{}:{}: the line is past the limit of {} MiB", name, lines.number(), kMaxLineBytes >> 20U);
    }
    if (is_job(line) && ++count > batch::kMaxJobs) {
      fail("{}: the jobs are past the limit of {}; split the file", name, batch::kMaxJobs);
    }
  }
  return count;
}

std::vector<batch::Entry> read_entries(const BatchCommand& command, std::vector<JobsFile::Line>& lines) {
  const fs::path folder = fs::path(command.jobs).parent_path();
  Parser parser(inherited(command.common));
  std::vector<batch::Entry> entries;
  bool any_object = false;
  const std::string text = io::read_text(command.jobs, {kMaxJobsBytes, "a jobs file"});
  entries.reserve(count_jobs(text, command.jobs));
  io::Lines all(text, command.jobs);
  // Files that were joined end to end may each have had a byte-order mark, which the JSON parser passes.
  for (std::string_view line; all.next(line);) {
    if (!is_job(line)) continue;
    const std::size_t number = all.number();
    const std::string place = fmt::format("{}:{}", command.jobs, number);
    batch::Entry& entry = entries.emplace_back();
    std::string& id = lines.emplace_back(JobsFile::Line{.number = number}).id;
    try {
      const io::Json json = io::parse_strict_json(line, place);
      const io::JsonView view(json, place);
      any_object = any_object || json.is_object();
      if (view.has("id")) id = word_of(view["id"]);
      entry.take(job_of(view, parser), folder);
    } catch (const InputError& error) {
      entry.error = io::one_line(error.what());
      // Those that read its output have to fail with it, and not take an older file for that.
      for (const std::string& output : intended_outputs(line)) {
        entry.outputs.push_back(io::path_from(folder, output).string());
      }
    }
    entry.label = id.empty() ? fmt::format("the job on line {}", number)
                             : fmt::format("{} (line {})", io::one_line(id), number);
  }
  if (!any_object) {
    fail(
        R"({}: it holds no job; each line is one, such as {{"id": "a", "args": ["convert", "a.obj", "-o", "a.glb"]}})",
        command.jobs);
  }
  return entries;
}

}  // namespace

JobsFile::JobsFile(const BatchCommand& its_command)
    : command(completed(its_command)),
      batch(read_entries(command, lines), command.options, fs::path(command.jobs).parent_path(),
            {command.jobs, command.common.report}) {}

std::string JobsFile::digest() const {
  std::string all;
  for (const batch::Entry& entry : batch.entries()) all += entry.signature + entry.error;
  return batch::digest_of(all);
}

void JobsFile::require_backend() const {
  if (command.common.backend == Backend::kCuda) resolve_backend(command.common.execution());
}

}  // namespace pliant::cli
