#include "batch/batch.hpp"

#include <ostream>

#include "core/fail.hpp"
#include "io/formats.hpp"
#include "io/sequence.hpp"
#include "io/text.hpp"

namespace pliant::batch {
namespace {

namespace fs = std::filesystem;

std::string beside(const std::string& jobs, const std::string& ending) {
  return fs::path(jobs).replace_extension().string() + ending;
}

std::string default_report(const cli::BatchArguments& arguments) {
  const auto [index, count] = arguments.shard;
  return beside(arguments.jobs,
                count == 1 ? ".report.jsonl" : fmt::format(".{}-of-{}.report.jsonl", index, count));
}

/// The batch's options that can change a result. Threads, memory and the device cannot.
std::string options_of(const cli::CommonArguments& common) {
  return fmt::format("{} {} {} {} {} {} {}", PLIANT_VERSION, to_string(common.execution.backend),
                     static_cast<int>(common.execution.triangular_solve), common.fps.value_or(0),
                     common.start_frame, common.meters_per_unit.value_or(0),
                     common.up_axis ? static_cast<int>(*common.up_axis) : -1);
}

/// What a job has unless it says otherwise. Its threads, memory and device are its worker's.
cli::CommonArguments inherited(cli::CommonArguments common) {
  common.execution = {.backend = common.execution.backend,
                      .triangular_solve = common.execution.triangular_solve};
  common.device.reset();
  common.report.clear();
  return common;
}

}  // namespace

Batch::Batch(const cli::Invocation& invocation)
    : arguments_(*invocation.batch),
      common_(invocation.common),
      report_(common_.report.empty() ? default_report(arguments_) : common_.report),
      jobs_(read_jobs(arguments_.jobs, inherited(common_))),
      journal_(arguments_.state.empty() ? beside(arguments_.jobs, ".state") : arguments_.state,
               fs::path(arguments_.jobs).parent_path(), options_of(common_)),
      plans_(arguments_.cache) {
  if (io::identity_of(report_) == io::identity_of(arguments_.jobs)) {
    fail("{}: the report would replace the jobs", report_);
  }
  if (io::find_format(report_) != nullptr) {
    fail("{}: a report is JSON Lines, not a mesh; name it .jsonl", report_);
  }
  link_jobs(jobs_, {arguments_.jobs, report_});
  chosen_ = shard_of(jobs_, arguments_.shard);
}

std::string Batch::digest() const {
  std::string all;
  for (const Job& job : jobs_) all += cli::json_strings(job.arguments);
  return digest_of(all);
}

void Batch::run(std::span<const std::size_t> jobs, const Listener& listener) {
  if (common_.execution.backend == Backend::kCuda) resolve_backend(common_.execution);
  run_jobs({jobs_, common_, journal_, plans_, arguments_.force}, jobs, listener);
}

void Batch::sweep() const {
  std::set<fs::path> folders{io::identity_of(report_).parent_path()};
  std::set<std::string> tags{journal_.tag_of(report_)};
  for (const std::size_t job : chosen_) {
    const cli::Strings& outputs = jobs_[job].invocation.outputs;
    if (!outputs.empty()) tags.insert(journal_.tag_of(outputs[0]));
    for (const std::string& output : outputs) folders.insert(io::identity_of(output).parent_path());
  }
  journal_.sweep(std::move(folders), tags);
}

Report::Report(const Batch& batch, const cli::Console& console) : batch_(batch), console_(console) {
  batch.sweep();
  io::FileLog log{.tag = batch.journal_.tag_of(batch.report_)};
  const io::FileLogScope scope(&log);
  std::ignore = io::OutputFile(batch.report_);
  const std::size_t even = batch.jobs_.size() / batch.arguments_.shard.count + 1;
  if (batch.chosen_.size() > even + even / 2 && !batch.common_.quiet) {
    say(
        fmt::format("note: this shard has {} of the {} jobs, as they need one another's outputs; run the "
                    "shared jobs as a batch of their own first",
                    batch.chosen_.size(), batch.jobs_.size()));
  }
}

void Report::say(std::string_view line) {
  console_.err << (console_.interactive ? "\r\x1B[K" : "") << line << '\n';
}

std::string Report::counts() const {
  return fmt::format("{} done, {} skipped, {} failed", counts_[0], counts_[1], counts_[2]);
}

void Report::add(std::size_t job, const Outcome& outcome) {
  const Job& ended = batch_.jobs_.at(job);
  if (!lines_.emplace(job, outcome.to_json(ended)).second) return;
  ++counts_.at(static_cast<std::size_t>(outcome.status));
  if (!outcome.notes.empty()) ++noted_;
  if (outcome.status == Outcome::Status::kFailed) {
    say(fmt::format("failed: {}: {}", ended.label(), outcome.error));
  }

  // A log file gets a line now and then in place of a bar.
  const auto interval = std::chrono::milliseconds(console_.interactive ? 50 : 10'000);
  if (batch_.common_.quiet || Clock::now() - shown_ < interval) return;
  shown_ = Clock::now();
  const std::string progress =
      fmt::format("{} of {} jobs: {}", lines_.size(), batch_.chosen_.size(), counts());
  if (!console_.interactive) return say(progress);
  console_.err << "\r\x1B[K" << cli::progress_bar(lines_.size(), batch_.chosen_.size()) << ' ' << progress
               << std::flush;
}

std::vector<std::string> Report::lines() const {
  std::vector<std::string> all;
  all.reserve(lines_.size());
  for (const auto& [job, line] : lines_) all.push_back(line);
  return all;
}

cli::ExitStatus Report::finish() {
  // A worker that was killed has left its temporary files.
  batch_.sweep();
  if (!batch_.common_.quiet) {
    say(fmt::format("{}: {}, {:.2f} s; see {}{}", counted(lines_.size(), "job"), counts(),
                    std::chrono::duration<double>(Clock::now() - start_).count(), batch_.report_,
                    noted_ == 0 ? "" : " for notes on " + counted(noted_, "job")));
  }
  std::string text;
  for (const auto& [job, line] : lines_) text.append(line).push_back('\n');
  io::FileLog log{.tag = batch_.journal_.tag_of(batch_.report_)};
  const io::FileLogScope scope(&log);
  io::write_file(batch_.report_, text);
  return counts_[2] == 0 ? cli::kDone : cli::kFailed;
}

cli::ExitStatus run_command(const cli::Invocation& invocation, const cli::Console& console) {
  if (invocation.batch->clustered) {
    fail("--dask, --scheduler and --workers need the command of the Python package, with its dask extra");
  }
  Batch batch(invocation);
  Report report(batch, console);
  batch.run(batch.chosen(), [&](std::size_t job, const Outcome& outcome) { report.add(job, outcome); });
  return report.finish();
}

}  // namespace pliant::batch
