#include "batch/schedule.hpp"

namespace pliant::batch {

Schedule::Schedule(const std::vector<Entry>& jobs, std::span<const std::size_t> chosen)
    : jobs_(jobs), unfinished_(chosen.size()) {
  for (const std::size_t job : chosen) unmet_[job] = 0;
  for (auto& [job, unmet] : unmet_) {
    for (const std::size_t need : jobs[job].needs) {
      if (!unmet_.contains(need)) continue;
      dependants_[need].push_back(job);
      ++unmet;
    }
    if (unmet == 0) make_ready(job);
  }
}

template <class Change>
void Schedule::update(Group& group, const Change& change) {
  if (!group.ready.empty()) open_.erase({group.workers, group.ready.front()});
  change();
  if (!group.ready.empty()) open_.emplace(group.workers, group.ready.front());
}

void Schedule::make_ready(std::size_t job) {
  Group& group = group_of(job);
  update(group, [&] { group.ready.push_back(job); });
}

std::size_t Schedule::pop(Group& group) {
  const std::size_t job = group.ready.front();
  update(group, [&] { group.ready.pop_front(); });
  return job;
}

std::optional<std::size_t> Schedule::take(std::optional<std::size_t> last) {
  std::unique_lock lock(mutex_);
  if (last) {
    Group& group = group_of(*last);
    if (!group.ready.empty() && !stopped_) return pop(group);
    update(group, [&] { --group.workers; });
  }
  ++idle_;
  changed_.wait(lock, [&] { return stopped_ || unfinished_ == 0 || !open_.empty(); });
  --idle_;
  if (stopped_ || unfinished_ == 0) return {};
  Group& group = group_of(open_.begin()->second);
  update(group, [&] { ++group.workers; });
  return pop(group);
}

std::optional<std::size_t> Schedule::take_like(std::size_t job, bool any_files) {
  const std::scoped_lock lock(mutex_);
  Group& group = group_of(job);
  if (stopped_) return {};
  if (group.ready.size() > idle_) return pop(group);
  if (!any_files || open_.size() <= idle_) return {};
  const auto command = [&](std::size_t of) {
    return jobs_[of].likeness.substr(0, jobs_[of].likeness.find(' '));
  };
  const std::size_t next = open_.begin()->second;
  return command(next) == command(job) ? std::optional(pop(group_of(next))) : std::nullopt;
}

void Schedule::finish(std::size_t job) {
  const std::scoped_lock lock(mutex_);
  --unfinished_;
  for (const std::size_t dependant : dependants_[job]) {
    if (--unmet_[dependant] == 0) make_ready(dependant);
  }
  changed_.notify_all();
}

void Schedule::stop() {
  const std::scoped_lock lock(mutex_);
  stopped_ = true;
  changed_.notify_all();
}

std::size_t Schedule::unfinished() {
  const std::scoped_lock lock(mutex_);
  return unfinished_;
}

}  // namespace pliant::batch
