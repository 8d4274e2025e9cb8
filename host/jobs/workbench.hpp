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

#include "jobs/plans.hpp"
#include "pliant/backend.hpp"
#include "pliant/stream.hpp"

namespace pliant::jobs {

struct Findings;

/// What the jobs that run on one thread share: their workspaces, their memory for frames, and their launches.
///
/// A job with too little to fill a launch does not wait for others to join it. It runs another job from
/// within its own call, which may do the same. The innermost launches for them all, and each then writes its
/// result as the stack unwinds. So jobs are plain functions, alone or in a batch.
class Workbench {
 public:
  /// What a batch decides for the jobs of one worker.
  class Host {
   public:
    virtual ~Host() = default;

    /// Runs a job like the current one to its end; with `any_files`, one of its command will do. Returns
    /// false if there is none.
    virtual bool run_another(bool any_files) = 0;
    /// In place of `choose_backend`.
    virtual BackendChoice choose(const Execution& execution, const Workload& workload) = 0;
  };

  explicit Workbench(Plans& plans, Host* host = nullptr) : plans_(plans), host_(host) {}

  /// While it is set, jobs fill it in.
  Findings* findings = nullptr;

  [[nodiscard]] bool is_in_batch() const { return host_ != nullptr; }
  [[nodiscard]] Plans& plans() const { return plans_; }
  [[nodiscard]] FramePool& pool() { return pool_; }
  BackendChoice choose(const Execution& execution, const Workload& workload) {
    return host_ != nullptr ? host_->choose(execution, workload) : choose_backend(execution, workload);
  }

  /// The workspace for this key, which lasts while a job holds it or until another is asked for.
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
  void release_memory() {
    last_.reset();
    pool_.clear();
  }

  /// Requests with one key can share a launch.
  struct Company {
    std::string key;
    /// How much of a full launch this one is.
    double share = 1;
    /// Whether jobs on other meshes may have the key.
    bool any_files = false;
  };

  /// Has `launch` carry out this request, with those of other jobs if there are any. An error is always this
  /// request's own.
  template <class Request, class Launch>
  void together(const Company& company, Request& request, const Launch& launch) {
    submit({{typeid(Request).name() + company.key, company.share, company.any_files}, &request},
           [&](const std::vector<std::any>& all) {
             std::vector<Request*> requests(all.size());
             for (std::size_t r = 0; r < all.size(); ++r) requests[r] = std::any_cast<Request*>(all[r]);
             launch(std::span<Request* const>(requests));
           });
  }
  /// How many other jobs the last request was launched with. Asking sets it back to 0.
  std::size_t take_launched_with() { return std::exchange(launched_with_, 0); }

 private:
  struct Waiting : Company {
    std::any request;
    /// The requests in the launch that carried it out; 0 until one has.
    std::size_t launched = 0;
    /// Set once a shared launch has failed, to find whose fault it was.
    bool alone = false;
  };

  void submit(Waiting own, const std::function<void(const std::vector<std::any>&)>& launch);
  [[nodiscard]] bool has_room() const;

  Plans& plans_;
  Host* host_;
  FramePool pool_;
  std::map<std::string, std::weak_ptr<void>> workspaces_;
  std::shared_ptr<void> last_;
  std::vector<Waiting*> waiting_;
  std::size_t launched_with_ = 0;
};

}  // namespace pliant::jobs
