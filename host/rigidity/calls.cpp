#include "rigidity/calls.hpp"

#include "core/fail.hpp"
#include "device/frames.hpp"
#include "mesh/bounds.hpp"
#include "mesh/quarter_turn.hpp"
#include "points.hpp"

namespace pliant::rigidity {

void check_poses(const Plan& plan, ConstFrameView poses) {
  const std::size_t size = plan.source.rest.size();
  if (poses.frames > 0 && poses.vertices != size) {
    fail("the poses have {}, but {} has {}", counted_vertices(poses.vertices), plan.source_name, size);
  }
  check_frames("the poses", poses, poses.frames, size);
}

void check_handles(const Plan& plan, const Animation& handles, std::size_t frames) {
  const std::size_t count = plan.options.handles.size();
  if (handles.frame_count() > 0 &&
      (handles.vertex_count() != count || (handles.frame_count() != 1 && handles.frame_count() != frames))) {
    fail("{}: got {} of {} handle positions, but there are {} and {}", plan.target_name,
         counted(handles.frame_count(), "frame"), handles.vertex_count(), counted(count, "handle"),
         counted(frames, "pose"));
  }
}

void sum_up(const Plan& plan, ConstFrameView poses, ConstFrameView output, bool painted,
            SolveReport& report) {
  report.quality = plan.gauge.measure(plan.source, plan.target, poses, output);
  report.quality.restrained = report.quality.restrained || painted;
  Convergence convergence(plan.target_name, plan.options);
  convergence.add(report);
  report.notes = convergence.notes();
}

Notes pose_notes(const Plan& plan, ConstFrameView poses, std::string_view name, const Vec3& onto_floor) {
  if (!plan.is_driven || poses.frames == 0 || poses.place != Place::kHost) return {};
  Bounds bounds;
  kernels::points_of(poses).visit([&](auto pose) {
    for (std::size_t v = 0; v < poses.vertices; ++v) bounds.add(pose[v]);
  });
  const double size = bounds.diagonal() / plan.source.diagonal;
  if (size < 0.2 || size > 5) {
    return {fmt::format("{}: the first pose is {:.3g} times the size of {}; are they in different units?",
                        name, size, plan.source_name)};
  }
  if (const double level = norm(onto_floor); level > 0) {
    return {
        fmt::format("{}: the first pose stands {:.3g} above the floor of {}, so the result will float; lower "
                    "all the poses by that much",
                    name, level, plan.source_name)};
  }
  return quarter_turn_notes(poses, name, plan.source.rest, plan.source_name);
}

}  // namespace pliant::rigidity
