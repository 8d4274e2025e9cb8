#include "jobs/workbench.hpp"

#include "pliant/error.hpp"

namespace pliant::jobs {

bool Workbench::has_room() const {
  double shares = 0;
  for (const Waiting* waiting : waiting_) shares += waiting->share;
  return shares < 1;
}

void Workbench::submit(Waiting own, const std::function<void(const std::vector<std::any>&)>& launch) {
  if (own.share >= 1) return launch({own.request});
  waiting_.push_back(&own);
  try {
    while (own.launched == 0 && !own.alone && host_ != nullptr && has_room() &&
           host_->run_another(own.any_files)) {
    }
  } catch (...) {
    waiting_.pop_back();
    throw;
  }
  waiting_.pop_back();

  std::vector<Waiting*> group{&own};
  std::vector<std::any> requests{own.request};
  for (Waiting* other : waiting_) {
    if (other->key != own.key || other->launched > 0 || other->alone) continue;
    group.push_back(other);
    requests.push_back(other->request);
  }
  if (own.launched == 0 && !own.alone && group.size() > 1) {
    try {
      launch(requests);
      for (Waiting* member : group) member->launched = group.size();
    } catch (const Error&) {
      for (Waiting* member : group) member->alone = true;
    }
  }
  if (own.launched == 0) launch({own.request});
  launched_with_ = std::max<std::size_t>(own.launched, 1) - 1;
}

}  // namespace pliant::jobs
