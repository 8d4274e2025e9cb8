#include "batch/batch.hpp"

#include <ostream>
#include <sstream>

#include "cli/restart.hpp"
#include "core/fail.hpp"
#include "devices.hpp"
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

void Batch::require_backend() const {
  if (common_.execution.backend == Backend::kCuda) resolve_backend(common_.execution);
}

Suspects Batch::run(std::span<const std::size_t> jobs, const Listener& listener,
                    std::set<std::size_t> failed) {
  return run_jobs({jobs_, common_, journal_, plans_, arguments_.force}, jobs, std::move(failed), listener);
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

Report::Report(const Batch& batch, const cli::Console& console, const std::optional<std::string>& saved)
    : batch_(batch), console_(console) {
  batch.sweep();
  io::FileLog log{.tag = batch.journal_.tag_of(batch.report_)};
  const io::FileLogScope scope(&log);
  std::ignore = io::OutputFile(batch.report_);
  const std::size_t even = batch.jobs_.size() / batch.arguments_.shard.count + 1;
  if (saved) {
    restore(*saved);
  } else if (batch.chosen_.size() > even + even / 2 && !batch.common_.quiet) {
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

bool Report::record(std::size_t job, const Outcome& outcome) {
  if (!lines_.emplace(job, outcome.to_json(batch_.jobs_.at(job))).second) return false;
  suspects_.erase(job);
  ++counts_.at(static_cast<std::size_t>(outcome.status));
  if (!outcome.notes.empty()) ++noted_;
  if (outcome.status == Outcome::Status::kFailed) failed_.insert(job);
  return true;
}

void Report::add(std::size_t job, const Outcome& outcome) {
  if (!record(job, outcome)) return;
  if (outcome.status == Outcome::Status::kFailed) {
    say(fmt::format("failed: {}: {}", batch_.jobs_[job].label(), outcome.error));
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

std::vector<std::size_t> Report::unfinished() const {
  std::vector<std::size_t> jobs = batch_.chosen_;
  std::erase_if(jobs, [&](std::size_t job) { return lines_.contains(job); });
  return jobs;
}

bool Report::run(Batch& batch) {
  const Listener listener = [&](std::size_t job, const Outcome& outcome) { add(job, outcome); };
  for (const auto& [job, earlier] : Suspects(suspects_)) {
    if (!kernels::cuda::loss().empty()) break;
    for (const auto& [culprit, outcome] : batch.run({&job, 1}, listener)) add(culprit, outcome);
  }
  suspects_.merge(batch.run(unfinished(), listener, failed_));
  return unfinished().empty();
}

void Report::give_up() {
  for (const auto& [job, outcome] : Suspects(suspects_)) add(job, outcome);
  for (const std::size_t job : unfinished()) add(job, stranded());
}

// A line with the jobs' digest and the time of the start, and then one for each job that has ended or is a
// suspect.
std::string Report::save() const {
  std::string text = fmt::format("{} {}\n", batch_.digest(), start_.time_since_epoch().count());
  for (const auto& [job, line] : lines_) text += fmt::format("ended {} {}\n", job, line);
  for (const auto& [job, outcome] : suspects_) {
    text += fmt::format("suspect {} {}\n", job, outcome.to_json(batch_.jobs_[job]));
  }
  return text;
}

void Report::restore(const std::string& saved) {
  std::istringstream text(saved);
  std::string digest;
  Clock::rep start = 0;
  text >> digest >> start;
  if (digest != batch_.digest()) {
    fail("{}: it changed while the batch ran; run the batch again", batch_.arguments_.jobs);
  }
  start_ = Clock::time_point(Clock::duration(start));
  std::size_t job = 0;
  for (std::string kind, line; std::getline(text >> kind >> job, line);) {
    if (kind == "ended") record(job, Outcome::from_json(line));
    if (kind == "suspect") suspects_.emplace(job, Outcome::from_json(line));
  }
  if (!batch_.common_.quiet) {
    say(fmt::format("note: the GPU was lost, so a new process has taken over {}",
                    counted(unfinished().size(), "job")));
  }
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

cli::ExitStatus run_command(const cli::Invocation& invocation, const cli::Strings& arguments,
                            const cli::Console& console) {
  if (invocation.batch->clustered) {
    fail("--dask, --scheduler and --workers need the command of the Python package, with its dask extra");
  }
  Batch batch(invocation);
  Report report(batch, console, cli::handover());
  if (!report.run(batch)) {
    cli::restart(arguments, report.save());
    report.give_up();
  }
  return report.finish();
}

}  // namespace pliant::batch
