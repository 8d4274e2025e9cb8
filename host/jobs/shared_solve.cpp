#include "jobs/shared_solve.hpp"

#include "device/frames.hpp"

namespace pliant::jobs {

void solve(TransferWorkspace& workspace, SolveRequest& request) {
  request.reports = workspace.resume(request.poses, request.outputs, request.handles, request.continuations,
                                     {.verifier = request.verifier});
}

void solve(ArapWorkspace& workspace, SolveRequest& request) {
  const Continuation continuation = request.continuations.empty() ? Continuation() : request.continuations[0];
  request.reports = {
      workspace.resume(request.poses, request.outputs[0], continuation, {.verifier = request.verifier})};
}

void solve_together(std::span<SolveRequest* const> requests,
                    const std::function<void(SolveRequest&)>& solve_one) {
  const SolveRequest& like = *requests[0];
  if (requests.size() == 1) return solve_one(*requests[0]);
  // Doubles hold any request's numbers, and round to the floats that it would have got alone.
  std::size_t frames = 0;
  std::vector<Animation> handles(like.handles.size());
  for (const SolveRequest* request : requests) {
    frames += request->poses.frames;
    for (std::size_t t = 0; t < handles.size(); ++t) {
      const Animation& own = request->handles[t];
      for (std::size_t f = 0; f < own.frame_count(); ++f) handles[t].add_frame(own.frame(f));
    }
  }
  FrameBuffer poses;
  poses.resize(frames, like.poses.vertices);
  std::vector<FrameBuffer> results(like.outputs.size());
  std::vector<FrameView> outputs(results.size());
  for (std::size_t t = 0; t < results.size(); ++t) {
    outputs[t] = results[t].resize(frames, like.outputs[t].vertices);
  }

  std::size_t first = 0;
  for (const SolveRequest* request : requests) {
    copy_frames(request->poses, poses.view().slice(first, request->poses.frames));
    first += request->poses.frames;
  }
  SolveRequest all{poses.view(), outputs, handles};
  solve_one(all);
  first = 0;
  for (SolveRequest* request : requests) {
    const std::size_t count = request->poses.frames;
    request->reports.resize(outputs.size());
    for (std::size_t t = 0; t < outputs.size(); ++t) {
      copy_frames(outputs[t].slice(first, count), request->outputs[t]);
      const std::span own = std::span(all.reports[t].frames).subspan(first, count);
      request->reports[t].frames.assign(own.begin(), own.end());
    }
    first += count;
  }
}

void solve_joined(JoinedWorkspace workspace, std::span<SolveRequest* const> requests) {
  std::vector<ConstFrameView> inputs;
  std::vector<FrameView> outputs;
  std::vector<Animation> handles;
  for (const SolveRequest* request : requests) {
    inputs.push_back(request->poses);
    outputs.push_back(request->outputs[0]);
    handles.push_back(request->handles.empty() ? Animation() : request->handles[0]);
  }
  std::vector<SolveReport> reports = workspace.apply(inputs, outputs, handles, {.chain = false});
  for (std::size_t r = 0; r < requests.size(); ++r) requests[r]->reports = {std::move(reports[r])};
}

}  // namespace pliant::jobs
