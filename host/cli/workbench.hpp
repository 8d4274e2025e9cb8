#pragma once

#include <any>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <typeinfo>
#include <vector>

#include "cli/plans.hpp"

namespace pliant::cli {

/// What the commands that run on one thread share: their workspaces, and their launches.
///
/// A command with too little to fill a launch does not wait for company; it fetches some. It runs another
/// job from within its own call, which may do the same. The innermost launches for them all, and each then
/// writes its result as the stack unwinds. So commands are plain functions, alone or in a batch.
class Workbench {
 public:
  /// `run_another` runs a job like the current one to its end, and returns false if there is none.
  explicit Workbench(Plans& plans, std::function<bool()> run_another = {})
      : plans_(plans), run_another_(std::move(run_another)) {}

  [[nodiscard]] Plans& plans() const { return plans_; }

  /// The workspace for this key, which lasts while a command holds it or until another is asked for.
  template <class Make>
  auto workspace(const std::string& key, const Make& make) {
    using Workspace = std::invoke_result_t<Make>;
    std::erase_if(workspaces_, [](const auto& item) { return item.second.expired(); });
    std::weak_ptr<void>& slot = workspaces_[typeid(Workspace).name() + key];
    // The last one's memory is given back before the next takes any.
    last_ = slot.lock();
    if (!last_) slot = last_ = std::make_shared<Workspace>(make());
    return std::static_pointer_cast<Workspace>(last_);
  }
  void release_memory() { last_.reset(); }

  /// Has `launch` carry out this request, with those of other jobs on the same workspace if there are any.
  /// `share` is how much of a full launch it is. An error is always this request's own.
  template <class Request, class Launch>
  void together(const void* workspace, double share, Request& request, const Launch& launch) {
    submit({workspace, share, &request}, [&](const std::vector<std::any>& all) {
      std::vector<Request*> requests(all.size());
      for (std::size_t r = 0; r < all.size(); ++r) requests[r] = std::any_cast<Request*>(all[r]);
      launch(std::span<Request* const>(requests));
    });
  }
  /// How many jobs the last request was launched with, its own included. Asking sets it back to 1.
  std::size_t take_company() { return std::exchange(company_, 1); }

 private:
  struct Waiting {
    const void* workspace;
    double share;
    std::any request;
    /// 0 until it has been carried out.
    std::size_t company = 0;
    /// Set once a shared launch has failed, to find whose fault it was.
    bool alone = false;
  };

  void submit(Waiting own, const std::function<void(const std::vector<std::any>&)>& launch);
  [[nodiscard]] bool has_room() const;

  Plans& plans_;
  std::function<bool()> run_another_;
  std::map<std::string, std::weak_ptr<void>> workspaces_;
  std::shared_ptr<void> last_;
  std::vector<Waiting*> waiting_;
  std::size_t company_ = 1;
};

}  // namespace pliant::cli
