#pragma once

#include <cstddef>
#include <string>

#include "batch/jobs.hpp"

namespace pliant::batch {

/// How one job ended.
struct Outcome {
  enum class Status { kDone, kSkipped, kFailed };

  static Outcome failed(std::string error, cli::ExitStatus status) {
    return {.status = Status::kFailed, .error = std::move(error), .exit_status = status};
  }
  static Outcome from_json(const std::string& line);
  /// A line of the report.
  [[nodiscard]] std::string to_json(const Job& job) const;

  Status status = Status::kDone;
  std::string error{};
  /// What the command alone would have ended with.
  int exit_status = cli::kDone;
  cli::Strings outputs{};
  Notes notes{};
  /// Its standard output.
  std::string printed{};
  /// Such as "cpu" or "cuda:1"; empty if it did not run.
  std::string backend{};
  /// The jobs that it shared a launch with, itself included.
  std::size_t company = 1;
  /// The times that it started again with less device memory.
  std::size_t retries = 0;
  double seconds = 0;
};

}  // namespace pliant::batch
