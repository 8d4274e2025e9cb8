#pragma once

#include <string>
#include <string_view>

namespace pliant::jobs {

enum ExitStatus : int { kDone = 0, kFailed = 1, kBadInput = 2, kUnavailable = 3 };

struct Failure {
  std::string message;
  ExitStatus status;
};

/// Of the exception that is being handled, on one line. It lets `Interrupted` pass. Any advice suits
/// `command`.
Failure current_failure(std::string_view command);

}  // namespace pliant::jobs
