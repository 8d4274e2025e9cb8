#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace pliant::studio {

/// Requests that are too large for one body, and so come in parts. Any thread may use it.
class RequestParts {
 public:
  /// Throws `InputError` if all that is under way would pass the limit of one JSON text.
  void add(const std::string& id, std::string_view part);
  /// All of its parts. Throws `InputError` if there are none.
  std::string take(const std::string& id);

 private:
  using Clock = std::chrono::steady_clock;
  struct Body {
    std::string bytes;
    Clock::time_point last_part;
  };

  std::mutex mutex_;
  std::map<std::string, Body> bodies_;
};

}  // namespace pliant::studio
