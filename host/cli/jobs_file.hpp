#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "batch/batch.hpp"
#include "cli/grammar.hpp"

namespace pliant::cli {

/// A file with a command line on each of its lines, read and checked as a batch.
class JobsFile {
 public:
  /// Where a job is in the file.
  struct Line {
    std::string id{};
    /// From 1.
    std::size_t number = 0;
  };

  /// A bad line gives an entry with an error. Throws `InputError` for what no job can be blamed for.
  explicit JobsFile(const BatchCommand& its_command);

  /// Equal where two machines have read the same jobs.
  [[nodiscard]] std::string digest() const;
  /// Throws `BackendUnavailable` if the batch's own backend is missing.
  void require_backend() const;

  /// With the names of its report and its state filled in.
  const BatchCommand command;
  /// For each of the batch's entries.
  std::vector<Line> lines;
  batch::Batch batch;
};

}  // namespace pliant::cli
