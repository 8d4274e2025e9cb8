#include "batch/batch.hpp"

#include <map>

#include "core/fail.hpp"
#include "files/folder_claim.hpp"
#include "files/sequence.hpp"
#include "jobs/digest.hpp"
#include "jobs/tables.hpp"

namespace pliant {
namespace batch {

void Entry::take(const Job& value, const std::optional<std::filesystem::path>& folder) {
  jobs::JobTable all(value);
  // With its paths as they were given, so that a project may be moved.
  signature =
      fmt::format("{} {} {}", jobs::source_digest(), jobs::command_of(value), jobs::signature(all.table));
  if (folder) jobs::root_paths(all.table, *folder);
  inputs = jobs::files_of(all.table, jobs::Option::Role::kInput);
  outputs = jobs::files_of(all.table, jobs::Option::Role::kOutput);
  likeness = std::string(jobs::command_of(value)) + ' ' + jobs::likeness(all.table);
  job = all.job;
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
  if (!options_.state.empty()) folders.insert(options_.state);
  const auto add = [&](const Strings& outputs) {
    for (const std::string& output : outputs) folders.insert(io::identity_of(output).parent_path());
  };
  add(own_files_);
  for (const std::size_t job : chosen_) add(entries_[job].outputs);
  for (const std::filesystem::path& folder : folders) io::remove_leftovers(folder);
}

}  // namespace batch

std::vector<BatchResult> run_batch(std::span<const Job> jobs, const BatchOptions& options) {
  if (jobs.size() > batch::kMaxJobs) fail("{} jobs are past the limit of {}", jobs.size(), batch::kMaxJobs);
  std::vector<batch::Entry> entries(jobs.size());
  for (std::size_t j = 0; j < jobs.size(); ++j) {
    entries[j].label = fmt::format("job {}", j);
    try {
      entries[j].take(jobs[j]);
    } catch (const InputError& error) {
      entries[j].error = error.what();
      // Those that read its outputs have to fail with it.
      const jobs::JobTable all(jobs[j]);
      if (const jobs::Option* const output = all.table.find("output")) entries[j].outputs = output->get();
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
