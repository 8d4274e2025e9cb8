// ARAP is a transfer that nothing drives. Its source is one triangle, turned as the handles are on the whole,
// which starts every rotation near its end: turning all the handles over costs no iterations.

#include "pliant/arap.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "core/similarity.hpp"
#include "devices.hpp"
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
  return ArapWorkspace(*this, execution).apply(handles).frames;
}

TransferResult ArapWorkspace::apply(const Animation& handles) {
  TransferResult result;
  apply(handles, result);
  return result;
}

Animation ArapWorkspace::guides_for(const Animation& handles) const {
  if (handles.frame_count() > 0 && handles.vertex_count() != handles_at_rest_.size()) {
    fail("got {} positions a frame for {}", handles.vertex_count(),
         counted(handles_at_rest_.size(), "handle"));
  }
  Animation guides(kGuide.size(), handles.frame_count());
  for (std::size_t f = 0; f < handles.frame_count(); ++f) {
    const Mat3 turn = fit_rotation(handles_at_rest_, handles.frame(f)).value_or(Mat3{});
    std::transform(kGuide.begin(), kGuide.end(), guides.frame(f).begin(),
                   [&](const Vec3& p) { return turn * p; });
  }
  return guides;
}

std::vector<FrameReport> ArapWorkspace::apply_into(const Animation& handles, std::span<Vec3> output) {
  return workspace_.apply_into(guides_for(handles).positions(), {&output, 1}, {&handles, 1})[0];
}

std::vector<FrameReport> ArapWorkspace::apply_into(const Animation& handles, DeviceFrames<float> output,
                                                   CudaStream stream) {
  if (backend() != Backend::kCuda) {
    fail<BackendUnavailable>("device buffers need a workspace on the cuda backend");
  }
  std::vector<float> guides;
  for (const Animation wide = guides_for(handles); const Vec3& p : wide.positions()) {
    guides.insert(guides.end(), {static_cast<float>(p.x), static_cast<float>(p.y), static_cast<float>(p.z)});
  }
  const std::shared_ptr<float> on_device = kernels::cuda::copy_to_device(guides, device_);
  return workspace_.apply({on_device.get(), handles.frame_count(), kGuide.size()}, {&output, 1}, stream,
                          {&handles, 1})[0];
}

void ArapWorkspace::apply(const Animation& handles, TransferResult& result) {
  const Animation guides = guides_for(handles);
  std::vector<TransferResult> results(1);
  if (&handles != &result.frames) results[0] = std::move(result);
  workspace_.apply(guides, results, {&handles, 1});
  result = std::move(results[0]);
}

}  // namespace pliant
