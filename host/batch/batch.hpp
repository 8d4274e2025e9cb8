#pragma once

#include <cstddef>
#include <filesystem>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "batch/runner.hpp"

namespace pliant::batch {

/// Jobs that have been checked against one another. It runs them here, all at once or a few at a time.
class Batch {
 public:
  /// The journal stores paths relative to `folder`. `own_files` are those that the batch's front reads and
  /// writes. Throws `InputError` for what no job can be blamed for.
  Batch(std::vector<Entry> entries, BatchOptions options, const std::filesystem::path& folder = {},
        Strings own_files = {});

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  /// The entries of this shard.
  [[nodiscard]] const std::vector<std::size_t>& chosen() const { return chosen_; }
  [[nodiscard]] const Journal& journal() const { return journal_; }

  /// Calls `run_jobs`.
  Suspects run(std::span<const std::size_t> jobs, const Listener& listener,
               std::set<std::size_t> failed = {});
  /// Removes what killed runs have left in the folders of the chosen jobs.
  void sweep() const;

 private:
  std::vector<Entry> entries_;
  BatchOptions options_;
  Strings own_files_;
  std::vector<std::size_t> chosen_;
  Journal journal_;
  jobs::Plans plans_;
};

}  // namespace pliant::batch
