#include "jobs/plans.hpp"

#include <algorithm>

namespace pliant::jobs {

std::shared_ptr<const void> Plans::find(const std::string& key, const std::function<Made()>& make) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !entries_.contains(key) || entries_[key].made.value; });
  Entry& entry = entries_[key];
  if (entry.made.value && !entry.files.is_current()) {
    bytes_ -= entry.made.bytes;
    entry = {};
  }
  if (!entry.made.value) {
    lock.unlock();
    Made made;
    try {
      const io::FileLogScope scope(&entry.files);
      made = make();
    } catch (...) {
      // Those who wait then try for themselves, and each gets the error.
      lock.lock();
      entries_.erase(key);
      changed_.notify_all();
      throw;
    }
    lock.lock();
    entry.made = made;
    bytes_ += made.bytes;
    changed_.notify_all();
  }
  entry.last_use = ++uses_;
  if (io::FileLog* const log = io::FileLogScope::current()) log->depend_on(entry.files);
  std::shared_ptr<const void> value = entry.made.value;
  trim();
  return value;
}

void Plans::trim() {
  while (bytes_ > budget_) {
    const auto age = [](const auto& item) {
      return std::pair(!item.second.made.value, item.second.last_use);
    };
    const auto oldest = std::min_element(entries_.begin(), entries_.end(),
                                         [&](const auto& a, const auto& b) { return age(a) < age(b); });
    bytes_ -= oldest->second.made.bytes;
    entries_.erase(oldest);
  }
}

}  // namespace pliant::jobs
