#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "batch/runner.hpp"

namespace pliant::batch {

/// A jobs file, read and checked. It runs jobs here, or is told how they ended elsewhere.
class Batch {
 public:
  /// `invocation` is a `batch` command. Throws `InputError` for what no job can be blamed for.
  explicit Batch(const cli::Invocation& invocation);

  [[nodiscard]] const std::vector<Job>& jobs() const { return jobs_; }
  /// The jobs of this shard.
  [[nodiscard]] const std::vector<std::size_t>& chosen() const { return chosen_; }
  /// Equal where two machines have read the same jobs.
  [[nodiscard]] std::string digest() const;

  /// Throws `BackendUnavailable` if the batch's own backend is missing.
  void require_backend() const;
  /// Calls `run_jobs`.
  Suspects run(std::span<const std::size_t> jobs, const Listener& listener,
               std::set<std::size_t> failed = {});
  /// Removes what a killed run of the chosen jobs has left behind.
  void sweep() const;

 private:
  friend class Report;

  cli::BatchArguments arguments_;
  cli::CommonArguments common_;
  std::string report_;
  std::vector<Job> jobs_;
  std::vector<std::size_t> chosen_;
  Journal journal_;
  cli::Plans plans_;
};

/// Shows a batch's progress and failures as they come, and writes its report.
class Report {
 public:
  /// Sweeps, and tries the report's path so that a bad one fails before the work.
  Report(const Batch& batch, const cli::Console& console, const std::optional<std::string>& saved = {});

  void add(std::size_t job, const Outcome& outcome);
  /// Runs the jobs that have not ended. Returns false if a lost GPU leaves some for a new process.
  ///
  /// There, each suspect of that loss runs first and alone, and fails if it loses the GPU again.
  bool run(Batch& batch);
  /// Where there can be no new process: the suspects fail, and the other jobs that are left are not run.
  void give_up();
  /// All that a new process needs to go on from here, for its `Report`.
  [[nodiscard]] std::string save() const;

  [[nodiscard]] std::vector<std::string> lines() const;
  /// Writes a line for each job, in the order of the jobs file.
  cli::ExitStatus finish();

 private:
  using Clock = std::chrono::steady_clock;

  void restore(const std::string& saved);
  /// False if the job has ended before.
  bool record(std::size_t job, const Outcome& outcome);
  [[nodiscard]] std::vector<std::size_t> unfinished() const;
  void say(std::string_view line);
  [[nodiscard]] std::string counts() const;

  const Batch& batch_;
  cli::Console console_;

  std::map<std::size_t, std::string> lines_;
  std::set<std::size_t> failed_;
  Suspects suspects_;
  std::array<std::size_t, 3> counts_{};
  std::size_t noted_ = 0;
  Clock::time_point start_ = Clock::now();
  Clock::time_point shown_ = start_;
};

/// `pliant batch`, as all that the process does: it restarts the process with `arguments` if the GPU is lost.
cli::ExitStatus run_command(const cli::Invocation& invocation, const cli::Strings& arguments,
                            const cli::Console& console);

}  // namespace pliant::batch
