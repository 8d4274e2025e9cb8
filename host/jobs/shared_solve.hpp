#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "jobs/context.hpp"
#include "pliant/arap.hpp"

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

/// A rigidity workspace that the jobs with one plan share, along with its launches.
template <class Workspace>
class SharedSolve {
 public:
  /// `frames` is all that this job has.
  template <class Make>
  SharedSolve(const std::string& plan_key, std::size_t frames, Context& context, const Make& make)
      : workbench_(context.workbench()),
        workspace_(workbench_.workspace(
            plan_key + context.execution_key() + (context.reporting() ? " history" : ""), make)),
        share_(static_cast<double>(frames) / static_cast<double>(chunk_frames())) {
    workspace_->record_history(context.reporting());
  }

  [[nodiscard]] const Workspace& workspace() const { return *workspace_; }
  [[nodiscard]] std::size_t chunk_frames() const { return workspace_->chunk_frames(); }

  void apply(SolveRequest& request, bool may_share = true) {
    // A verifier counts the frames of its own job.
    if (request.verifier != nullptr || !request.continuations.empty() || !may_share) {
      return solve(*workspace_, request);
    }
    workbench_.together(workspace_.get(), share_, request, [&](std::span<SolveRequest* const> all) {
      solve_together(all, [&](SolveRequest& one) { solve(*workspace_, one); });
    });
  }

 private:
  Workbench& workbench_;
  std::shared_ptr<Workspace> workspace_;
  double share_;
};

template <class Make>
SharedSolve(const std::string&, std::size_t, Context&, const Make&)
    -> SharedSolve<std::invoke_result_t<Make>>;

}  // namespace pliant::jobs
