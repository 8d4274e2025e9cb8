#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "jobs/options.hpp"
#include "pliant/batch.hpp"

namespace pliant::batch {

using jobs::Strings;

inline constexpr std::size_t kMaxJobs = 1'000'000;

/// A job's place in a batch.
struct Entry {
  /// What messages call it.
  std::string label{};
  /// Equal only for jobs that give the same results from the same files.
  std::string signature{};
  /// Empty where `error` says why there is none.
  std::optional<Job> job{};
  std::string error{};
  /// The files and patterns that its options name.
  Strings inputs{};
  Strings outputs{};
  /// Equal for jobs that are likely to share a plan.
  std::string likeness{};
  /// The same as `inputs` with links resolved, and the files that those name in turn.
  Strings reads{};
  /// The earlier entries whose outputs it reads.
  std::vector<std::size_t> needs{};

  /// Sets the job, with its paths as a jobs file in `folder` means them, and what follows from it. Throws
  /// `InputError` if its outputs cannot be told.
  void take(const Job& value, const std::optional<std::filesystem::path>& folder = {});
};

/// Whether an output is a sequence or has `{shape}`, and the file could be one of its own.
bool stands_for(const std::string& pattern, const std::filesystem::path& file);

/// Fills in the entries' `needs`. Throws `InputError` if two have one output, if one reads what a later one
/// writes, or if one uses a reserved file.
void link_jobs(std::vector<Entry>& jobs, const Strings& reserved);

/// The entries of one shard. They are dealt out in turn, and those that need one another stay together.
std::vector<std::size_t> shard_of(const std::vector<Entry>& jobs, const Shard& shard);

}  // namespace pliant::batch
