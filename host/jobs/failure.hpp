#pragma once

#include <string>

namespace pliant::jobs {

enum ExitStatus : int { kDone = 0, kFailed = 1, kBadInput = 2, kUnavailable = 3 };

struct Failure {
  std::string message;
  ExitStatus status;
};

/// Of the exception that is being handled, on one line. It lets `Interrupted` pass.
Failure current_failure();

}  // namespace pliant::jobs
