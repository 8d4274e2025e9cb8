#include "jobs/stages.hpp"

#include <algorithm>

namespace pliant::jobs {

void Stages::add(const Name& stage, std::chrono::duration<double> spent) {
  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find(entries_, stage, &Entry::stage);
  Entry& entry = known != entries_.end() ? *known : entries_.emplace_back(Entry{stage});
  entry.seconds += spent.count();
  ++entry.runs;
}

Json Stages::report() const {
  const std::scoped_lock lock(mutex_);
  Json all = Json::array();
  for (const auto& [stage, seconds, runs] : entries_) {
    Json& entry = all.emplace_back(Json{
        {"name", stage.name}, {"seconds", seconds}, {"backend", to_string(stage.backend)}, {"runs", runs}});
    if (!stage.of.empty()) entry["of"] = stage.of;
  }
  return all;
}

}  // namespace pliant::jobs
