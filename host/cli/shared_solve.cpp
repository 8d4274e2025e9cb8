#include "cli/shared_solve.hpp"

#include <algorithm>

namespace pliant::cli {
namespace {

using Requests = std::span<const SolveRequest* const>;

void append(Animation& all, const Animation& frames) {
  for (std::size_t f = 0; f < frames.frame_count(); ++f) all.add_frame(frames.frame(f));
}

/// `solve` takes one request: the only one, or one that holds all their frames.
template <class Solve>
void solve_as_one(Requests requests, const Solve& solve) {
  if (requests.size() == 1) return solve(*requests[0]);
  Animation poses;
  std::vector<Animation> handles(requests[0]->handles.size());
  for (const SolveRequest* request : requests) {
    append(poses, request->poses);
    for (std::size_t t = 0; t < handles.size(); ++t) append(handles[t], request->handles[t]);
  }
  std::vector<TransferResult> results(1);
  solve({poses, handles, results});

  std::size_t first = 0;
  for (const SolveRequest* request : requests) {
    const std::size_t count = request->poses.frame_count();
    request->results.resize(results.size());
    for (std::size_t t = 0; t < results.size(); ++t) {
      const auto& [frames, reports] = results[t];
      const std::span own = std::span(reports).subspan(first, count);
      TransferResult& result =
          request->results[t] = {Animation(frames.vertex_count(), count), {own.begin(), own.end()}};
      std::copy_n(frames.frame(first).data(), result.frames.positions().size(),
                  result.frames.positions().data());
    }
    first += count;
  }
}

}  // namespace

void solve_together(TransferWorkspace& workspace, Requests requests) {
  solve_as_one(requests,
               [&](const SolveRequest& all) { workspace.apply(all.poses, all.results, all.handles); });
}

void solve_together(ArapWorkspace& workspace, Requests requests) {
  solve_as_one(requests, [&](const SolveRequest& all) { workspace.apply(all.poses, all.results[0]); });
}

}  // namespace pliant::cli
