#include "io/gltf/compact_sink.hpp"

#include <algorithm>
#include <cmath>

#include "cpu/threads.hpp"
#include "io/gltf/mesh_writer.hpp"
#include "skin/fit.hpp"

namespace pliant::io::gltf {
namespace {

/// Whether the frames' own rounding to floats could take a fair part of the bound.
bool needs_doubles(const CompactOptions& compact) { return compact.max_error.value_or(1) < 1e-3; }

}  // namespace

CompactSink::CompactSink(const SinkRequest& request, std::vector<FrameSpool::Part> parts)
    : options_(request.options),
      frame_count_(request.frame_count),
      scalar_(options_.compact.max_error ? Scalar::kDouble : scalar_for(request.mesh.positions)),
      builder_(request.path, options_.compact.compress),
      spool_(request.path, std::move(parts),
             needs_doubles(options_.compact) ? Scalar::kDouble : Scalar::kFloat) {
  resolve_backend({options_.execution.backend == Backend::kCuda ? Backend::kCuda : Backend::kCpu, 0, 0,
                   options_.execution.device});
}

double CompactSink::step_of(std::span<const Vec3> rest) const {
  const double step = options_.compact.compress ? step_for(rest) : 0;
  if (step == 0 || !options_.compact.max_error) return step;
  return std::min(step, skinning::power_below(*options_.compact.max_error * diagonal(rest) / 16));
}

Device CompactSink::device_for(std::size_t vertices, std::size_t bones, std::size_t frames) {
  const Workload workload = bones == 0 ? Workload{} : skinning::Poser::workload(vertices, bones, frames);
  const BackendChoice choice = choose_backend(options_.execution, workload);
  notes_.insert(notes_.end(), choice.notes.begin(), choice.notes.end());
  if (bones > 0) compaction_.backend = choice.execution.backend;
  return Device(choice.execution);
}

skinning::Motion CompactSink::fit(const skinning::Skeleton& skeleton, const skinning::Frames& frames,
                                  const Normals* normals, double step, const Device& device) {
  const double size = skinning::Scaling(skeleton.binding().rest).size;
  // The first of several instances stands for them all.
  std::optional<Verifier> verifier;
  if (options_.verify > 0 && points_ == 0 && skeleton.size() > 0) {
    verifier.emplace(options_.verify, frame_count_);
  }
  skinning::MotionOptions asked{
      .step = step, .normals = normals, .verifier = verifier ? &*verifier : nullptr};
  if (options_.compact.max_error) asked.tolerance = *options_.compact.max_error * size;
  skinning::Motion motion = fit_motion(skeleton, frames, asked, device);

  if (verifier) compaction_.verification = verifier->result();
  compaction_.bones = std::max(compaction_.bones, skeleton.size());
  compaction_.shapes = std::max(compaction_.shapes, motion.shapes.count);
  compaction_.max_error = std::max(compaction_.max_error, motion.furthest / size);
  sum_of_squares_ += motion.sum_of_squares / (size * size);
  points_ += static_cast<double>(frames.count) * static_cast<double>(frames.vertices);
  compaction_.rms_error = std::sqrt(sum_of_squares_ / points_);
  if (!std::isfinite(sum_of_squares_)) fail<Error>("the fit is not finite; write the frames without fitting");
  if (asked.tolerance && motion.furthest > *asked.tolerance) {
    fail("{}: --max-error {:g} cannot be kept, as vertex {} stays {:.2g} of the diagonal off in frame {}: {}",
         builder_.name(), *options_.compact.max_error, motion.worst_vertex, motion.furthest / size,
         motion.worst_frame % frame_count_,
         motion.is_flattened
             ? "the mesh is flattened there, so no morph target can move it; raise it, or leave out --bones"
             : "a GLB's floats hold no more of frames that reach so far; raise it");
  }
  has_shape_for_each_frame_ = has_shape_for_each_frame_ || motion.shapes.are_frames;
  watch_between_frames(skeleton, motion.keys, size);
  return motion;
}

void CompactSink::watch_between_frames(const skinning::Skeleton& skeleton,
                                       std::span<const skinning::Key> keys, double size) {
  const std::vector<NamedClip> clips =
      options_.clips.empty() ? std::vector<NamedClip>{{"", frame_count_}} : options_.clips;
  // The keys have all the clips for each instance in turn.
  for (std::size_t first = 0, c = 0; first * skeleton.size() < keys.size(); ++c) {
    const std::size_t frames = clips[c % clips.size()].frames;
    const skinning::Wobble found =
        find_wobble(skeleton, keys.subspan(first * skeleton.size(), frames * skeleton.size()));
    if (found.distance / size > wobble_.distance) {
      wobble_ = {found.distance / size, (first + found.frame) % frame_count_};
    }
    first += frames;
  }
}

Notes CompactSink::commit() {
  spool_.finish();
  kernels::cpu::Threads(thread_count(options_.execution)).run([&] { build(); });
  builder_.commit();

  const CompactOptions& compact = options_.compact;
  // A vertex that is this far off shows.
  constexpr double kVisible = 0.05;
  // A shake shows sooner.
  constexpr double kVisibleWobble = 0.01;
  if (has_shape_for_each_frame_) {
    notes_.emplace_back(fmt::format(
        "{}: the frames have too little in common for shapes to save much, so each has its own morph target; "
        "raise --max-error above their noise",
        builder_.name()));
  }
  if (wobble_.distance > std::max(kVisibleWobble, compaction_.max_error)) {
    notes_.emplace_back(fmt::format(
        "{}: between frames {} and {}, the bones swing a vertex {:.2g} of the diagonal off its path; more "
        "frames a second make that less",
        builder_.name(), wobble_.frame, wobble_.frame + 1, wobble_.distance));
  }
  if (!compact.max_error && compaction_.max_error > kVisible) {
    notes_.emplace_back(
        fmt::format("{}: bones alone leave a vertex {:.0f}% of the diagonal off; {}--max-error corrects that",
                    builder_.name(), 100 * compaction_.max_error,
                    compact.own_skeleton ? "" : "more --bones may help, and "));
  }
  return std::move(notes_);
}

}  // namespace pliant::io::gltf
