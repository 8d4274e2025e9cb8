#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "jobs/context.hpp"
#include "pliant/joined.hpp"
#include "rigidity/calls.hpp"
#include "rigidity/joining.hpp"

namespace pliant::jobs {

/// Some frames of one job, on the host.
struct SolveRequest {
  /// The source's poses; for ARAP, the handles' positions.
  ConstFrameView poses;
  std::span<const FrameView> outputs;
  /// For each target of a transfer, with a frame for each pose.
  std::span<const Animation> handles{};
  Verifier* verifier = nullptr;
  /// Empty, or one for each output.
  std::vector<Continuation> continuations{};
  /// Filled for each output.
  std::vector<SolveReport> reports{};
};

void solve(TransferWorkspace& workspace, SolveRequest& request);
void solve(ArapWorkspace& workspace, SolveRequest& request);
/// Has `solve_one` solve the frames of all the requests as one batch.
void solve_together(std::span<SolveRequest* const> requests,
                    const std::function<void(SolveRequest&)>& solve_one);
/// Each request has one output, and is for the workspace's plan of its own number.
void solve_joined(JoinedWorkspace workspace, std::span<SolveRequest* const> requests);

/// A job's `Arap`, or its `Transfer`s, on a backend. Jobs with one plan share a workspace and its launches;
/// and in a batch on a GPU, small jobs share a launch whatever their plans.
template <class Plan>
class SharedSolve {
  using Workspace = std::conditional_t<std::is_same_v<Plan, Arap>, ArapWorkspace, TransferWorkspace>;

 public:
  /// `frames` is all that this job has. The plans have to outlive it.
  SharedSolve(std::span<const Plan> plans, const std::string& plan_key, std::size_t frames,
              const Execution& execution, Context& context)
      : plans_(plans),
        execution_(execution),
        context_(context),
        key_(plan_key + context.execution_key()),
        frames_(frames) {
    if (context.reporting()) key_ += " history";
    const bool joins = context.workbench().is_in_batch() && !context.reporting() && plans.size() == 1 &&
                       rigidity::is_joined(plan_of(plans[0]), frames, execution);
    if (!joins) workspace();
  }

  [[nodiscard]] std::size_t chunk_frames() const { return workspace_ ? workspace_->chunk_frames() : frames_; }
  /// A plan that is joined has no floor.
  [[nodiscard]] Vec3 onto_floor(ConstFrameView poses) const {
    return workspace_ ? workspace_->onto_floor(poses) : Vec3{};
  }
  [[nodiscard]] Notes pose_notes(ConstFrameView poses, std::string_view name) const {
    return rigidity::pose_notes(plan_of(plans_[0]), poses, name, onto_floor(poses));
  }

  void apply(SolveRequest& request, bool may_share = true) {
    // A verifier counts the frames of its own job.
    if (request.verifier != nullptr || !request.continuations.empty() || !may_share) {
      return solve(workspace(), request);
    }
    if (!workspace_) return join(request);
    context_.workbench().together({key_, static_cast<double>(frames_) / static_cast<double>(chunk_frames())},
                                  request, [&](std::span<SolveRequest* const> all) {
                                    solve_together(all, [&](SolveRequest& one) { solve(*workspace_, one); });
                                  });
  }

 private:
  struct Joiner {
    const Plan& plan;
    SolveRequest& request;
  };

  Workspace& workspace() {
    if (workspace_) return *workspace_;
    workspace_ = context_.workbench().workspace(key_, [&] {
      if constexpr (std::is_same_v<Plan, Arap>) {
        return Workspace(plans_[0], execution_);
      } else {
        return Workspace(plans_, execution_);
      }
    });
    workspace_->record_history(context_.reporting());
    return *workspace_;
  }

  void join(SolveRequest& request) {
    // Twice the blocks that a large GPU runs at once.
    constexpr double kFullLaunch = 512;
    Joiner own{plans_[0], request};
    const auto launch = [&](std::span<Joiner* const> all) {
      if (all.size() == 1) return solve(workspace(), request);
      std::vector<Plan> plans;
      std::vector<SolveRequest*> requests;
      for (const Joiner* joiner : all) {
        plans.push_back(joiner->plan);
        requests.push_back(&joiner->request);
      }
      solve_joined(JoinedWorkspace(plans, execution_), requests);
    };
    context_.workbench().together(
        {context_.execution_key(), static_cast<double>(frames_) / kFullLaunch, true}, own, launch);
  }

  std::span<const Plan> plans_;
  Execution execution_;
  Context& context_;
  std::string key_;
  std::size_t frames_;
  /// Null while it may be joined.
  std::shared_ptr<Workspace> workspace_;
};

}  // namespace pliant::jobs
