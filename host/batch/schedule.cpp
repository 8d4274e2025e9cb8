#include "batch/schedule.hpp"

namespace pliant::batch {

Schedule::Schedule(const std::vector<Job>& jobs, std::span<const std::size_t> chosen)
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
void Schedule::update(Kin& kin, const Change& change) {
  if (!kin.ready.empty()) open_.erase({kin.workers, kin.ready.front()});
  change();
  if (!kin.ready.empty()) open_.emplace(kin.workers, kin.ready.front());
}

void Schedule::make_ready(std::size_t job) {
  Kin& kin = kin_of(job);
  update(kin, [&] { kin.ready.push_back(job); });
}

std::size_t Schedule::pop(Kin& kin) {
  const std::size_t job = kin.ready.front();
  update(kin, [&] { kin.ready.pop_front(); });
  return job;
}

std::optional<std::size_t> Schedule::take(std::optional<std::size_t> last) {
  std::unique_lock lock(mutex_);
  if (last) {
    Kin& kin = kin_of(*last);
    if (!kin.ready.empty() && !stopped_) return pop(kin);
    update(kin, [&] { --kin.workers; });
  }
  ++idle_;
  changed_.wait(lock, [&] { return stopped_ || unfinished_ == 0 || !open_.empty(); });
  --idle_;
  if (stopped_ || unfinished_ == 0) return {};
  Kin& kin = kin_of(open_.begin()->second);
  update(kin, [&] { ++kin.workers; });
  return pop(kin);
}

std::optional<std::size_t> Schedule::take_like(std::size_t job) {
  const std::scoped_lock lock(mutex_);
  Kin& kin = kin_of(job);
  if (stopped_ || kin.ready.size() <= idle_) return {};
  return pop(kin);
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
