#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/jobs_file.hpp"
#include "jobs/failure.hpp"

namespace pliant::cli {

/// A job's line of the report, in JSON.
std::string report_line(const JobsFile& file, std::size_t job, const BatchResult& result);

/// Shows a batch's progress and failures as they come, and writes its report.
class BatchReport {
 public:
  /// Sweeps, and tries the report's path so that a bad one fails before the work. `saved` is from `save`.
  BatchReport(JobsFile& file, const Console& console, bool quiet,
              const std::optional<std::string>& saved = {});

  /// Takes a `report_line`, from here or from another machine. Returns whether the job succeeded.
  bool add(std::size_t job, const std::string& line);
  /// Runs the jobs that have not ended. Returns false if a lost GPU leaves some for a new process.
  ///
  /// There, each suspect of that loss runs first and alone, and fails if it loses the GPU again.
  bool run();
  /// Where there can be no new process: the suspects fail, and the other jobs that are left are not run.
  void give_up();
  /// All that a new process needs to go on from here.
  [[nodiscard]] std::string save() const;

  [[nodiscard]] std::vector<std::string> lines() const;
  /// Writes a line for each job, in the order of the jobs file.
  jobs::ExitStatus finish();
  /// Writes the report as it stands, with the jobs that have not ended as failed. Any thread may call it.
  void interrupt() const;

 private:
  using Clock = std::chrono::steady_clock;

  void restore(const std::string& saved);
  /// Returns the job's error, if it failed and had not ended before.
  std::optional<std::string> record(std::size_t job, const std::string& line);
  void write(std::string_view text, bool commit) const;
  [[nodiscard]] std::vector<std::size_t> unfinished() const;
  void say(std::string_view line);
  [[nodiscard]] std::string counts() const;

  JobsFile& file_;
  Console console_;
  bool quiet_;

  /// Guards `lines_` against `interrupt`.
  mutable std::mutex mutex_;
  std::map<std::size_t, std::string> lines_;
  std::map<std::size_t, std::string> suspects_;
  std::set<std::size_t> failed_;
  std::size_t skipped_ = 0;
  std::size_t noted_ = 0;
  Clock::time_point start_ = Clock::now();
  Clock::time_point shown_ = start_;
};

}  // namespace pliant::cli
