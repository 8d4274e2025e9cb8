#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "batch/journal.hpp"
#include "jobs/failure.hpp"
#include "jobs/plans.hpp"

namespace pliant::batch {

/// What the jobs of a batch share on one machine.
struct Resources {
  const std::vector<Entry>& jobs;
  const BatchOptions& options;
  Journal& journal;
  pliant::jobs::Plans& plans;
};

/// Called for each job as it ends, from one thread at a time.
using Listener = std::function<void(std::size_t job, const BatchResult&)>;

/// The jobs that were on the GPU when it was lost, each with its failure. Any of them may be the cause.
using Suspects = std::map<std::size_t, BatchResult>;

/// Runs the chosen jobs on this machine's cores and GPUs. Of the other jobs that they need, all but those in
/// `failed` have succeeded. Throws only `Interrupted`, or what `listener` does.
///
/// Once the GPU is lost, `listener` hears neither of the suspects nor of the jobs that need them or the GPU.
Suspects run_jobs(const Resources& resources, std::span<const std::size_t> chosen,
                  std::set<std::size_t> failed, const Listener& listener);

BatchResult failure(std::string error, jobs::ExitStatus status);
/// Of a job that cannot run because `need` failed.
BatchResult orphaned(const Entry& need);
/// Of a job that was not started because this process has lost the GPU, and no other can take over.
BatchResult stranded();

}  // namespace pliant::batch
