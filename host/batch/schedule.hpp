#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "batch/jobs.hpp"

namespace pliant::batch {

/// Hands jobs to workers, each once the jobs that it needs have ended. A worker stays with jobs of one
/// kinship, whose plan it has; and workers keep to different ones while they can, so that none waits for a
/// plan.
class Schedule {
 public:
  /// Needs outside `chosen` are taken to have ended.
  Schedule(const std::vector<Job>& jobs, std::span<const std::size_t> chosen);

  /// Waits for a job; none once all have ended, or after `stop`. `last` is the worker's previous one.
  std::optional<std::size_t> take(std::optional<std::size_t> last);
  /// A ready job of the same kinship, if one can be spared.
  std::optional<std::size_t> take_like(std::size_t job);
  /// Its dependants become ready.
  void finish(std::size_t job);
  void stop();

  [[nodiscard]] std::size_t unfinished();

 private:
  struct Kin {
    std::deque<std::size_t> ready;
    std::size_t workers = 0;
  };

  Kin& kin_of(std::size_t job) { return kins_[jobs_[job].invocation.kinship]; }
  void make_ready(std::size_t job);
  std::size_t pop(Kin& kin);
  /// Applies a change to a kinship, and keeps its place in `open_`.
  template <class Change>
  void update(Kin& kin, const Change& change);

  const std::vector<Job>& jobs_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, Kin> kins_;
  /// For each kinship with a ready job, its workers and that job: the first is the one to join.
  std::set<std::pair<std::size_t, std::size_t>> open_;
  std::map<std::size_t, std::vector<std::size_t>> dependants_;
  std::map<std::size_t, std::size_t> unmet_;
  std::size_t unfinished_;
  std::size_t idle_ = 0;
  bool stopped_ = false;
};

}  // namespace pliant::batch
