#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pliant/session.hpp"

// Many jobs on all of a machine's cores and GPUs. See docs/batches.md.

#pragma GCC visibility push(default)
namespace pliant {

/// Share `index` of `count`, counted from 0.
struct Shard {
  std::size_t index = 0;
  std::size_t count = 1;
};

struct BatchOptions {
  /// The folder where finished jobs are recorded, so that a later run can skip them. Without one, nothing is.
  std::string state{};
  /// Skip nothing.
  bool force = false;
  Shard shard{};
  std::size_t cache = kDefaultCache;
  /// For the whole batch, and shared out among the jobs that have none of their own.
  unsigned threads = 0;
  std::size_t memory = 0;
  /// The one CUDA device to use; by default, all.
  std::optional<int> device{};
};

/// How one job of a batch ended.
struct BatchResult {
  enum class Status { kDone, kSkipped, kFailed };

  /// Its place among the jobs.
  std::size_t job = 0;
  Status status = Status::kDone;
  /// For one that failed: why, and what the command alone would have exited with.
  std::string error{};
  int exit_status = 0;
  /// One that was skipped has only the notes and the printed text of its last run.
  Outcome outcome{};
  /// The other jobs that it shared a launch with.
  std::size_t launched_with = 0;
  /// The times that it started again with less device memory.
  std::size_t retries = 0;
};

/// Runs the shard's jobs, each after those whose outputs it reads, and returns their results in order. A job
/// that fails takes only its dependants with it. Throws `InputError`, before any has run, if two jobs write
/// one file or a job reads what a later one writes.
std::vector<BatchResult> run_batch(std::span<const Job> jobs, const BatchOptions& options = {});

}  // namespace pliant
#pragma GCC visibility pop
