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
#include "rigidity/plan.hpp"

namespace pliant {
namespace {

constexpr std::array<Vec3, 3> kGuide{{{0, 0, 0}, {1, 0, 0}, {0, 1, 0}}};

std::shared_ptr<const rigidity::Plan> make_arap_plan(const Mesh& mesh, const RigidityOptions& options) {
  validate(mesh);
  if (options.handles.empty()) fail("{}: there is no handle to move it by", name_of(mesh, "mesh"));
  if (!options.animation_weight.is_default()) {
    fail("an animation weight needs a source to follow; use a transfer");
  }
  Mesh guide{.positions = {kGuide.begin(), kGuide.end()}};
  guide.add_face({0, 1, 2});
  Correspondence map{.source_vertex_count = 3,
                     .target_vertex_count = mesh.vertex_count(),
                     .source_triangles = {{0, 1, 2}},
                     .target_triangles = triangulate(mesh)};
  for (Index t = 0; t < map.target_triangles.size(); ++t) map.pairs.push_back({0, t});
  return rigidity::make_plan(guide, mesh, map, options, rigidity::SourceRole::kStartsOnly);
}

}  // namespace

Arap::Arap(const Mesh& mesh, const RigidityOptions& options) : transfer_(make_arap_plan(mesh, options)) {
  for (const Index vertex : options.handles) handles_at_rest_.push_back(mesh.positions[vertex]);
}

Animation Arap::apply(const Animation& handles, const Execution& execution) const {
  return animate_on_chosen_backend(execution, workload(handles.frame_count()), [&](const Execution& chosen) {
    Animation frames(transfer_.plan_->target.rest.size(), handles.frame_count());
    frames.notes() = ArapWorkspace(*this, chosen).apply(handles.view(), frames.view()).notes;
    return frames;
  });
}

SolveReport ArapWorkspace::apply(ConstFrameView handles, FrameView output, const ApplyOptions& options) {
  if (handles.frames > 0 && handles.vertices != handles_at_rest_.size()) {
    fail("got {} positions a frame for {}", handles.vertices, counted(handles_at_rest_.size(), "handle"));
  }
  check_frames("the handles", handles, handles.frames, handles.vertices);
  const Animation positions = to_animation(handles, execution().device, options.stream);
  Animation guides(kGuide.size(), handles.frames);
  for (std::size_t f = 0; f < handles.frames; ++f) {
    const Mat3 turn = fit_rotation(handles_at_rest_, positions.frame(f)).value_or(Mat3{});
    std::transform(kGuide.begin(), kGuide.end(), guides.frame(f).begin(),
                   [&](const Vec3& p) { return turn * p; });
  }
  return std::move(workspace_.apply(guides.view(), std::span(&output, 1), {&positions, 1}, options)[0]);
}

}  // namespace pliant
