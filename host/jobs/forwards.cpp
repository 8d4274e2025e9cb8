// The other spellings of `apply` that released programs use. Each only makes views.

#include <array>

#include "core/fail.hpp"
#include "pliant/arap.hpp"
#include "pliant/creature.hpp"
#include "pliant/lattice.hpp"
#include "pliant/morph.hpp"
#include "pliant/scene.hpp"
#include "pliant/states.hpp"

namespace pliant {
namespace {

constexpr std::array kNow{0.0};

/// Keeps the animation's memory if it has the right vertices.
FrameView sized(Animation& animation, std::size_t frames, std::size_t vertices) {
  if (animation.vertex_count() != vertices) animation = Animation(vertices);
  animation.resize(frames);
  return animation.view();
}

/// `view` with its points cut into frames of `vertices`, if they can be; else as one, for `apply` to refuse.
template <class View>
View recut(View view, std::size_t vertices) {
  const std::size_t points = view.points();
  const bool whole = vertices > 0 && points % vertices == 0;
  view.frames = whole ? points / vertices : 1;
  view.vertices = whole ? vertices : points;
  return view;
}

std::vector<std::vector<FrameReport>> frame_reports(std::vector<SolveReport> reports) {
  std::vector<std::vector<FrameReport>> frames(reports.size());
  for (std::size_t t = 0; t < frames.size(); ++t) frames[t] = std::move(reports[t].frames);
  return frames;
}

void keep(SolveReport report, TransferResult& result) {
  result.reports = std::move(report.frames);
  result.frames.notes() = std::move(report.notes);
}

Deformation deformation_of(const LatticeJob& job, ConstFrameView points, FrameView result,
                           ConstFrameView normals, FrameView result_normals) {
  const std::size_t count = points.points();
  return {job.lattice,   points.run(0, count), job.deformed,          recut(result, count),
          job.placement, job.weights,          recut(normals, count), recut(result_normals, count),
          job.embedding};
}

}  // namespace

std::vector<TransferResult> TransferWorkspace::apply(const Animation& poses,
                                                     std::span<const Animation> handles) {
  std::vector<TransferResult> results;
  apply(poses, results, handles);
  return results;
}

void TransferWorkspace::apply(const Animation& poses, std::vector<TransferResult>& results,
                              std::span<const Animation> handles) {
  const std::vector<std::size_t> sizes = target_sizes();
  results.resize(sizes.size());
  std::vector<FrameView> outputs(sizes.size());
  for (std::size_t t = 0; t < sizes.size(); ++t) {
    if (&results[t].frames == &poses) fail("the poses cannot also be a result");
    outputs[t] = sized(results[t].frames, poses.frame_count(), sizes[t]);
  }
  std::vector<SolveReport> reports = apply(poses.view(), outputs, handles);
  for (std::size_t t = 0; t < sizes.size(); ++t) keep(std::move(reports[t]), results[t]);
}

std::vector<std::vector<FrameReport>> TransferWorkspace::apply_into(std::span<const Vec3> poses,
                                                                    std::span<const std::span<Vec3>> outputs,
                                                                    std::span<const Animation> handles) {
  const std::vector<std::size_t> sizes = target_sizes();
  std::vector<FrameView> views(outputs.size());
  for (std::size_t t = 0; t < std::min(views.size(), sizes.size()); ++t) {
    views[t] = recut(frame_of(outputs[t]), sizes[t]);
  }
  return frame_reports(apply(frames_of(poses, source_size()), views, handles));
}

std::vector<std::vector<FrameReport>> TransferWorkspace::apply(DeviceFrames<const float> poses,
                                                               std::span<const DeviceFrames<float>> outputs,
                                                               CudaStream stream,
                                                               std::span<const Animation> handles) {
  std::vector<FrameView> views(outputs.size());
  for (std::size_t t = 0; t < views.size(); ++t) views[t] = outputs[t].view();
  return frame_reports(apply(poses.view(), views, handles, {.stream = stream}));
}

TransferResult ArapWorkspace::apply(const Animation& handles) {
  TransferResult result;
  apply(handles, result);
  return result;
}

void ArapWorkspace::apply(const Animation& handles, TransferResult& result) {
  if (&handles == &result.frames) return apply(Animation(handles), result);
  keep(apply(handles.view(), sized(result.frames, handles.frame_count(), workspace_.target_sizes()[0])),
       result);
}

std::vector<FrameReport> ArapWorkspace::apply_into(const Animation& handles, std::span<Vec3> output) {
  return apply(handles.view(), recut(frame_of(output), workspace_.target_sizes()[0])).frames;
}

std::vector<FrameReport> ArapWorkspace::apply_into(const Animation& handles, DeviceFrames<float> output,
                                                   CudaStream stream) {
  return apply(handles.view(), output.view(), {.stream = stream}).frames;
}

std::vector<LatticeReport> LatticeWorkspace::apply(std::span<const LatticeJob> jobs) {
  std::vector<Deformation> all;
  for (const LatticeJob& job : jobs) {
    all.push_back(deformation_of(job, frame_of(job.points), frame_of(job.result), frame_of(job.normals),
                                 frame_of(job.result_normals)));
  }
  return apply(all);
}

std::vector<LatticeReport> LatticeWorkspace::apply(std::span<const LatticeJob> jobs,
                                                   std::span<const DeviceLatticeArrays> arrays,
                                                   CudaStream stream) {
  if (arrays.size() != jobs.size()) {
    fail("arrays has {}, where {} are needed", counted(arrays.size(), "entry", "entries"), jobs.size());
  }
  std::vector<Deformation> all;
  for (std::size_t j = 0; j < jobs.size(); ++j) {
    const auto& [points, result, normals, result_normals] = arrays[j];
    all.push_back(
        deformation_of(jobs[j], points.view(), result.view(), normals.view(), result_normals.view()));
  }
  return apply(all, {.stream = stream});
}

void MorphWorkspace::evaluate(std::span<const double> amounts, Animation& frames) {
  frames.notes() = apply(amounts, sized(frames, amounts.size(), vertex_count_));
}

void SceneWorkspace::evaluate(std::span<const double> times, Animation& frames) {
  apply(times, sized(frames, times.size(), vertex_count_));
}

void Population::read(std::span<Vec3> positions) { apply(kNow, frame_of(positions)); }
void Population::read(std::span<float> positions) { apply(kNow, frame_of(positions)); }
void Population::read(DeviceFrames<float> positions, CudaStream stream) {
  apply(kNow, positions.view().run(0, positions.view().points()), {.stream = stream});
}

void Crowd::read(std::span<Vec3> positions) { apply(frame_of(positions)); }
void Crowd::read(std::span<float> positions) { apply(frame_of(positions)); }
void Crowd::read(DeviceFrames<float> positions, CudaStream stream) { apply(positions.view(), stream); }

}  // namespace pliant
