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

#include "batch/entry.hpp"

namespace pliant::batch {

/// Hands jobs to workers, each once the jobs that it needs have ended. Jobs with one `likeness` are a
/// group. A worker stays with one group, whose plan it has; and workers keep to different ones while they
/// can, so that none waits for a plan.
class Schedule {
 public:
  /// Needs outside `chosen` are taken to have ended.
  Schedule(const std::vector<Entry>& jobs, std::span<const std::size_t> chosen);

  /// Waits for a job; none once all have ended, or after `stop`. `last` is the worker's previous one.
  std::optional<std::size_t> take(std::optional<std::size_t> last);
  /// A ready job of the same group, if one can be spared; failing that, with `any_files`, the next in line if
  /// it has the same command.
  std::optional<std::size_t> take_like(std::size_t job, bool any_files);
  /// Its dependants become ready.
  void finish(std::size_t job);
  void stop();

  [[nodiscard]] std::size_t unfinished();

 private:
  struct Group {
    std::deque<std::size_t> ready;
    std::size_t workers = 0;
  };

  Group& group_of(std::size_t job) { return groups_[jobs_[job].likeness]; }
  void make_ready(std::size_t job);
  std::size_t pop(Group& group);
  /// Applies a change to a group, and keeps its place in `open_`.
  template <class Change>
  void update(Group& group, const Change& change);

  const std::vector<Entry>& jobs_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, Group> groups_;
  /// For each group with a ready job, its workers and that job: the first is the one to join.
  std::set<std::pair<std::size_t, std::size_t>> open_;
  std::map<std::size_t, std::vector<std::size_t>> dependants_;
  std::map<std::size_t, std::size_t> unmet_;
  std::size_t unfinished_;
  std::size_t idle_ = 0;
  bool stopped_ = false;
};

}  // namespace pliant::batch
