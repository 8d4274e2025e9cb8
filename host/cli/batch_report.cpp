#include "cli/batch_report.hpp"

#include <array>
#include <ostream>

#include "core/fail.hpp"
#include "devices.hpp"
#include "files/output_file.hpp"
#include "jobs/json.hpp"

namespace pliant::cli {

using jobs::Json;

std::string report_line(const JobsFile& file, std::size_t job, const BatchResult& result) {
  constexpr std::array kStatusNames{"done", "skipped", "failed"};
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  const Outcome& outcome = result.outcome;
  std::string backend(result.status == BatchResult::Status::kDone ? to_string(outcome.backend) : "");
  if (backend == "cuda") backend += fmt::format(":{}", outcome.device);
  const bool failed = result.status == BatchResult::Status::kFailed;
  Json line{{"id", or_null(file.lines.at(job).id)},
            {"line", file.lines[job].number},
            {"status", kStatusNames.at(static_cast<std::size_t>(result.status))},
            {"exit_status", result.exit_status},
            {"error", or_null(result.error)},
            {"outputs", failed ? jobs::Strings() : file.batch.entries()[job].outputs},
            {"notes", outcome.notes},
            {"warnings", warnings_among(outcome.notes)},
            {"stdout", outcome.printed},
            {"backend", or_null(backend)},
            {"launched_with", result.launched_with},
            {"retries", result.retries},
            {"seconds", outcome.seconds}};
  if (outcome.verification) line["verify"] = jobs::to_json(*outcome.verification);
  return jobs::dump(line);
}

BatchReport::BatchReport(JobsFile& file, const Console& console, bool quiet,
                         const std::optional<std::string>& saved)
    : file_(file), console_(console), quiet_(quiet) {
  const batch::Batch& batch = file.batch;
  batch.sweep();
  write("", false);
  const std::size_t even = batch.entries().size() / file.command.options.shard.count + 1;
  if (saved) {
    restore(*saved);
  } else if (batch.chosen().size() > even + even / 2 && !quiet_) {
    say(
        fmt::format("warning: this shard has {} of the {} jobs, as they need one another's outputs; run the "
                    "shared jobs as a batch of their own first",
                    batch.chosen().size(), batch.entries().size()));
  }
}

void BatchReport::write(std::string_view text, bool commit) const {
  io::OutputFile output(file_.command.common.report);
  output.write(text);
  if (commit) output.commit();
}

void BatchReport::say(std::string_view line) {
  console_.err << (console_.interactive ? "\r\x1B[K" : "") << line << '\n';
}

std::string BatchReport::counts() const {
  return fmt::format("{} done, {} skipped, {} failed", lines_.size() - skipped_ - failed_.size(), skipped_,
                     failed_.size());
}

std::optional<std::string> BatchReport::record(std::size_t job, const std::string& line) {
  if (const std::scoped_lock lock(mutex_); !lines_.emplace(job, line).second) return {};
  suspects_.erase(job);
  const Json entry = Json::parse(line);
  if (!entry.at("warnings").empty()) ++noted_;
  if (entry.at("status") == "skipped") ++skipped_;
  if (entry.at("status") != "failed") return {};
  failed_.insert(job);
  return entry.at("error").get<std::string>();
}

bool BatchReport::add(std::size_t job, const std::string& line) {
  if (const std::optional<std::string> error = record(job, line)) {
    say(fmt::format("failed: {}: {}", file_.batch.entries().at(job).label, *error));
  }
  // A log file gets a line now and then in place of a bar.
  const auto interval = std::chrono::milliseconds(console_.interactive ? 50 : 10'000);
  if (!quiet_ && Clock::now() - shown_ >= interval) {
    shown_ = Clock::now();
    const std::size_t total = file_.batch.chosen().size();
    const std::string progress = fmt::format("{} of {} jobs: {}", lines_.size(), total, counts());
    if (console_.interactive) {
      console_.err << "\r\x1B[K" << progress_bar(lines_.size(), total) << ' ' << progress << std::flush;
    } else {
      say(progress);
    }
  }
  return !failed_.contains(job);
}

std::vector<std::size_t> BatchReport::unfinished() const {
  std::vector<std::size_t> left = file_.batch.chosen();
  std::erase_if(left, [&](std::size_t job) { return lines_.contains(job); });
  return left;
}

bool BatchReport::run() {
  const batch::Listener listener = [&](std::size_t job, const BatchResult& result) {
    add(job, report_line(file_, job, result));
  };
  for (const auto& [job, earlier] : std::map(suspects_)) {
    if (!kernels::cuda::loss().empty()) break;
    for (const auto& [culprit, result] : file_.batch.run({&job, 1}, listener)) listener(culprit, result);
  }
  for (const auto& [job, result] : file_.batch.run(unfinished(), listener, failed_)) {
    suspects_.emplace(job, report_line(file_, job, result));
  }
  return unfinished().empty();
}

void BatchReport::give_up() {
  for (const auto& [job, line] : std::map(suspects_)) add(job, line);
  for (const std::size_t job : unfinished()) add(job, report_line(file_, job, batch::stranded()));
}

std::string BatchReport::save() const {
  return jobs::dump({{"digest", file_.digest()},
                     {"start", start_.time_since_epoch().count()},
                     {"ended", lines_},
                     {"suspects", suspects_}});
}

void BatchReport::restore(const std::string& saved) {
  const Json state = Json::parse(saved);
  if (state.at("digest") != file_.digest()) {
    fail("{}: it changed while the batch ran; run the batch again", file_.command.jobs);
  }
  start_ = Clock::time_point(Clock::duration(state.at("start").get<Clock::rep>()));
  state.at("suspects").get_to(suspects_);
  for (const auto& [job, line] : state.at("ended").get<decltype(lines_)>()) record(job, line);
  if (!quiet_) {
    say(fmt::format("warning: the GPU was lost, so a new process has taken over {}",
                    counted(unfinished().size(), "job")));
  }
}

std::vector<std::string> BatchReport::lines() const {
  std::vector<std::string> all;
  all.reserve(lines_.size());
  for (const auto& [job, line] : lines_) all.push_back(line);
  return all;
}

void BatchReport::interrupt() const {
  const BatchResult cut_short = batch::failure("not finished, as the batch was interrupted", jobs::kFailed);
  std::string text;
  const std::scoped_lock lock(mutex_);
  for (const std::size_t job : file_.batch.chosen()) {
    const auto ended = lines_.find(job);
    text.append(ended != lines_.end() ? ended->second : report_line(file_, job, cut_short)).push_back('\n');
  }
  write(text, true);
}

jobs::ExitStatus BatchReport::finish() {
  // A worker that was killed has left its temporary files.
  file_.batch.sweep();
  if (!quiet_) {
    say(fmt::format("{}: {}, {:.2f} s; see {}{}", counted(lines_.size(), "job"), counts(),
                    std::chrono::duration<double>(Clock::now() - start_).count(), file_.command.common.report,
                    noted_ == 0 ? "" : " for warnings on " + counted(noted_, "job")));
  }
  std::string text;
  for (const auto& [job, line] : lines_) text.append(line).push_back('\n');
  write(text, true);
  return failed_.empty() ? jobs::kDone : jobs::kFailed;
}

}  // namespace pliant::cli
