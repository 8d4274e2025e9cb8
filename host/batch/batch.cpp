#include "batch/batch.hpp"

#include <map>

#include "core/fail.hpp"
#include "io/sequence.hpp"
#include "jobs/tables.hpp"

namespace pliant {
namespace batch {

void Entry::take(const Job& value) {
  const jobs::JobTable all(value);
  inputs = jobs::files_of(all.table, jobs::Option::Role::kInput);
  outputs = jobs::files_of(all.table, jobs::Option::Role::kOutput);
  likeness = std::string(jobs::command_of(value)) + ' ' + jobs::likeness(all.table);
  job = value;
}

Batch::Batch(std::vector<Entry> entries, BatchOptions options, const std::filesystem::path& folder,
             Strings own_files)
    : entries_(std::move(entries)),
      options_(std::move(options)),
      own_files_(std::move(own_files)),
      journal_(options_.state, folder),
      plans_(options_.cache) {
  const auto [index, count] = options_.shard;
  if (index >= count) fail("there is no shard {} of {}, counted from 0", index, count);
  link_jobs(entries_, own_files_);
  chosen_ = shard_of(entries_, options_.shard);
}

Suspects Batch::run(std::span<const std::size_t> jobs, const Listener& listener,
                    std::set<std::size_t> failed) {
  return run_jobs({entries_, options_, journal_, plans_}, jobs, std::move(failed), listener);
}

void Batch::sweep() const {
  std::set<std::filesystem::path> folders;
  std::set<std::string> tags;
  const auto add = [&](const Strings& outputs) {
    if (!outputs.empty()) tags.insert(journal_.tag_of(outputs[0]));
    for (const std::string& output : outputs) folders.insert(io::identity_of(output).parent_path());
  };
  for (const std::string& file : own_files_) add({file});
  for (const std::size_t job : chosen_) add(entries_[job].outputs);
  journal_.sweep(std::move(folders), tags);
}

}  // namespace batch

std::vector<BatchResult> run_batch(std::span<const Job> jobs, const BatchOptions& options) {
  std::vector<batch::Entry> entries(jobs.size());
  for (std::size_t j = 0; j < jobs.size(); ++j) {
    entries[j].label = fmt::format("job {}", j);
    // Threads, memory and the device are no reason to run a job again.
    jobs::JobTable bare(jobs[j]);
    JobOptions& common = jobs::common_of(bare.job);
    common.threads = 0;
    common.memory = 0;
    common.device.reset();
    entries[j].signature = fmt::format("{} {} {}", batch::kResultsVersion, jobs::command_of(jobs[j]),
                                       jobs::signature(bare.table));
    try {
      entries[j].take(jobs[j]);
    } catch (const InputError& error) {
      entries[j].error = error.what();
    }
  }
  batch::Batch all(std::move(entries), options);
  all.sweep();
  std::map<std::size_t, BatchResult> ended;
  ended.merge(
      all.run(all.chosen(), [&](std::size_t job, const BatchResult& result) { ended[job] = result; }));
  std::vector<BatchResult> results;
  for (const std::size_t job : all.chosen()) {
    results.push_back(ended.contains(job) ? std::move(ended[job]) : batch::stranded());
    results.back().job = job;
  }
  return results;
}

}  // namespace pliant
