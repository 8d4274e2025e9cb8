#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "cli/grammar.hpp"

namespace pliant::batch {

struct Job {
  std::string id{};
  /// In the jobs file, from 1.
  std::size_t line = 0;
  cli::Strings arguments{};
  cli::Invocation invocation{};
  /// Why the line is no job; empty if it is one.
  std::string error{};
  /// The earlier jobs whose outputs it reads.
  std::vector<std::size_t> needs{};

  /// For messages.
  [[nodiscard]] std::string label() const;
};

/// A bad line gives a job with an error. Throws `InputError` only for a file that holds no job at all.
std::vector<Job> read_jobs(const std::filesystem::path& path, const cli::CommonArguments& defaults);

/// Fills in the jobs' `needs`. Throws `InputError` if two jobs have one output, if a job reads what a later
/// one writes, or if one writes a file of the batch's own.
void link_jobs(std::vector<Job>& jobs, const cli::Strings& reserved);

/// The jobs of one shard. They are dealt out in turn, and those that need one another stay together.
std::vector<std::size_t> shard_of(const std::vector<Job>& jobs, const cli::Shard& shard);

}  // namespace pliant::batch
