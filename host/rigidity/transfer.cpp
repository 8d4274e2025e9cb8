#include "pliant/transfer.hpp"

#include "device/choice.hpp"
#include "device/frames.hpp"
#include "rigidity/iteration.hpp"
#include "rigidity/winding.hpp"

namespace pliant {

Transfer::Transfer(const Mesh& source, const Mesh& target, const Correspondence& map,
                   const RigidityOptions& options)
    : plan_(rigidity::make_plan(source, target, map, options, rigidity::SourceRole::kDrives)) {}

Animation Transfer::apply(const Animation& poses, const Execution& execution) const {
  return apply(poses, Animation(), execution);
}

Animation Transfer::apply(const Animation& poses, const Animation& handles,
                          const Execution& execution) const {
  return animate_on_chosen_backend(execution, workload(poses.frame_count()), [&](const Execution& chosen) {
    Animation frames(plan_->target.rest.size(), poses.frame_count());
    const Continuation continuation{.chained = need_warm_start(handles)};
    frames.notes() =
        TransferWorkspace(*this, chosen)
            .resume(poses.view(), std::array{frames.view()}, {&handles, 1}, {&continuation, 1})[0]
            .notes;
    return frames;
  });
}

bool Transfer::need_warm_start(const Animation& handles) const {
  if (handles.frame_count() < 2 || handles.vertex_count() != plan_->options.handles.size()) return false;
  rigidity::Winding winding(plan_->target.rest, plan_->options.handles);
  winding.follow(handles);
  return winding.is_wound();
}

Workload Transfer::workload(std::size_t frames) const { return rigidity::workload_of(*plan_, frames); }

const Notes& Transfer::notes() const { return plan_->notes; }

const MapQuality& Transfer::map_quality() const { return plan_->map_quality; }

bool Transfer::is_face() const { return plan_->face; }

MotionQuality Transfer::assess(ConstFrameView poses, ConstFrameView frames) const {
  check_frames("the poses", poses, poses.frames, plan_->source.rest.size());
  check_frames("the frames", frames, poses.frames, plan_->target.rest.size());
  return plan_->gauge.measure(plan_->source, plan_->target, poses, frames);
}

Solver Transfer::solver() const { return plan_->solver.kind; }

}  // namespace pliant
