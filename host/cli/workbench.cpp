#include "cli/workbench.hpp"

#include "pliant/error.hpp"

namespace pliant::cli {

bool Workbench::has_room() const {
  double shares = 0;
  for (const Waiting* waiting : waiting_) shares += waiting->share;
  return shares < 1;
}

void Workbench::submit(Waiting own, const std::function<void(const std::vector<std::any>&)>& launch) {
  waiting_.push_back(&own);
  try {
    while (own.company == 0 && !own.alone && run_another_ && has_room() && run_another_()) {
    }
  } catch (...) {
    waiting_.pop_back();
    throw;
  }
  waiting_.pop_back();

  std::vector<Waiting*> group{&own};
  std::vector<std::any> requests{own.request};
  for (Waiting* other : waiting_) {
    if (other->workspace != own.workspace || other->company > 0 || other->alone) continue;
    group.push_back(other);
    requests.push_back(other->request);
  }
  if (own.company == 0 && !own.alone && own.share < 1 && group.size() > 1) {
    try {
      launch(requests);
      for (Waiting* member : group) member->company = group.size();
    } catch (const Error&) {
      for (Waiting* member : group) member->alone = true;
    }
  }
  if (own.company == 0) launch({own.request});
  company_ = std::max<std::size_t>(own.company, 1);
}

}  // namespace pliant::cli
