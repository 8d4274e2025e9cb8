#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "batch/journal.hpp"
#include "cli/plans.hpp"

namespace pliant::batch {

/// What the jobs of a batch share on one machine.
struct Resources {
  const std::vector<Job>& jobs;
  /// The batch's own: its threads and memory are shared out among the workers.
  const cli::CommonArguments& common;
  Journal& journal;
  cli::Plans& plans;
  /// Run jobs that the journal would skip.
  bool force = false;
};

/// Called for each job as it ends, from one thread at a time.
using Listener = std::function<void(std::size_t job, const Outcome&)>;

/// Runs the chosen jobs on this machine's cores and GPUs. Throws only `Interrupted`, or what `listener` does.
void run_jobs(const Resources& resources, std::span<const std::size_t> chosen, const Listener& listener);

/// Of a job that cannot run because `need` failed.
Outcome orphaned(const Job& need);

}  // namespace pliant::batch
