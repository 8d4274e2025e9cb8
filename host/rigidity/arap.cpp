// ARAP is a transfer that nothing drives. Its source is one triangle, turned as the handles are on the whole,
// which starts every rotation near its end: turning all the handles over costs no iterations.

#include "pliant/arap.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "core/similarity.hpp"
#include "device/choice.hpp"
#include "device/frames.hpp"
#include "mesh/name.hpp"
#include "mesh/triangulate.hpp"
#include "rigidity/arap.hpp"

namespace pliant {
namespace {

using kernels::kGuide;

Animation on_host(ConstFrameView handles, std::size_t count, int device, CudaStream stream) {
  if (handles.frames > 0 && handles.vertices != count) {
    fail("got {} positions a frame for {}", handles.vertices, counted(count, "handle"));
  }
  check_frames("the handles", handles, handles.frames, handles.vertices);
  return to_animation(handles, device, stream);
}

Animation guides_for(const Animation& positions, const rigidity::Plan& plan,
                     std::span<const std::uint8_t> held) {
  const std::vector<Index>& vertices = plan.options.handles;
  Animation guides(kGuide.size(), positions.frame_count());
  std::vector<Vec3> from;
  std::vector<Vec3> to;
  for (std::size_t f = 0; f < guides.frame_count(); ++f) {
    from = to = {};
    for (std::size_t h = 0, i = f * vertices.size(); h < vertices.size(); ++h, ++i) {
      if (i < held.size() && held[i] == 0) continue;
      from.push_back(plan.target.rest[vertices[h]]);
      to.push_back(positions.frame(f)[h]);
    }
    const Mat3 turn = from.empty() ? Mat3{} : fit_rotation(from, to).value_or(Mat3{});
    std::ranges::transform(kGuide, guides.frame(f).begin(), [&](const Vec3& p) { return turn * p; });
  }
  return guides;
}

}  // namespace

Mesh rigidity::guide_mesh() {
  Mesh guide{.positions = {kGuide.begin(), kGuide.end()}};
  guide.add_face({0, 1, 2});
  return guide;
}

rigidity::Guided::Guided(const Plan& plan, ConstFrameView positions, std::span<const std::uint8_t> held,
                         int device, CudaStream stream)
    : handles(on_host(positions, plan.options.handles.size(), device, stream)),
      poses(guides_for(handles, plan, held)) {}

std::shared_ptr<const rigidity::Plan> rigidity::make_arap_plan(const Mesh& mesh,
                                                               const RigidityOptions& options,
                                                               const SeamHints& seams) {
  validate(mesh);
  if (options.handles.empty()) fail("{}: there is no handle to move it by", name_of(mesh, "mesh"));
  Correspondence map{.source_vertex_count = 3,
                     .target_vertex_count = mesh.vertex_count(),
                     .source_triangles = {{0, 1, 2}},
                     .target_triangles = triangulate(mesh)};
  for (Index t = 0; t < map.target_triangles.size(); ++t) map.pairs.push_back({0, t});
  return PlanBuilder(guide_mesh(), mesh, map, options, SourceRole::kStartsOnly, seams).build();
}

Arap Arap::repainted(const Weights& rigidity) const { return Arap(transfer_.repainted(rigidity)); }

Animation Arap::apply(const Animation& handles, const Execution& execution) const {
  return animate_on_chosen_backend(execution, workload(handles.frame_count()), [&](const Execution& chosen) {
    Animation frames(transfer_.plan_->target.rest.size(), handles.frame_count());
    frames.notes() = ArapWorkspace(*this, chosen)
                         .resume(handles.view(), frames.view(), {.chained = need_warm_start(handles)})
                         .notes;
    return frames;
  });
}

SolveReport ArapWorkspace::apply(ConstFrameView handles, FrameView output, const ApplyOptions& options) {
  return resume(handles, output, {}, options);
}

SolveReport ArapWorkspace::resume(ConstFrameView handles, FrameView output, const Continuation& continuation,
                                  const ApplyOptions& options) {
  const rigidity::Guided given(plan_of(arap_), handles, continuation.held, execution().device,
                               options.stream);
  return std::move(workspace_.resume(given.poses.view(), {&output, 1}, {&given.handles, 1},
                                     {&continuation, 1}, options)[0]);
}

GradientReport ArapWorkspace::gradient(ConstFrameView handles, const GradientRequest& request,
                                       const Continuation& continuation, CudaStream stream) {
  if (request.poses.points() > 0) fail("ARAP has no poses; ask for the gradient by its handles");
  const rigidity::Guided given(plan_of(arap_), handles, continuation.held, execution().device, stream);
  return workspace_.gradient(given.poses.view(), given.handles, request, continuation, stream);
}

}  // namespace pliant
