#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "cli/context.hpp"
#include "pliant/arap.hpp"

namespace pliant::cli {

/// Some frames of one command.
struct SolveRequest {
  /// The source's poses; for ARAP, the handles' positions.
  const Animation& poses;
  /// For each target of a transfer.
  std::span<const Animation> handles;
  std::vector<TransferResult>& results;
};

/// Each solves the requests' frames as one batch.
void solve_together(TransferWorkspace& workspace, std::span<const SolveRequest* const> requests);
void solve_together(ArapWorkspace& workspace, std::span<const SolveRequest* const> requests);

/// A rigidity workspace that the commands with one plan share, along with its launches.
template <class Workspace>
class SharedSolve {
 public:
  /// `frames` is all that this command has.
  template <class Make>
  SharedSolve(const std::string& plan_key, std::size_t frames, Context& context, const Make& make)
      : workbench_(context.workbench()),
        workspace_(workbench_.workspace(
            plan_key + context.execution_key() + (context.reporting() ? " history" : ""), make)),
        share_(static_cast<double>(frames) / static_cast<double>(chunk_frames())) {
    workspace_->record_history(context.reporting());
  }

  [[nodiscard]] Backend backend() const { return workspace_->backend(); }
  [[nodiscard]] std::size_t chunk_frames() const { return workspace_->chunk_frames(); }

  void apply(const SolveRequest& request) {
    workbench_.together(workspace_.get(), share_, request,
                        [&](std::span<const SolveRequest* const> all) { solve_together(*workspace_, all); });
  }

 private:
  Workbench& workbench_;
  std::shared_ptr<Workspace> workspace_;
  double share_;
};

template <class Make>
SharedSolve(const std::string&, std::size_t, Context&, const Make&)
    -> SharedSolve<std::invoke_result_t<Make>>;

}  // namespace pliant::cli
