#include "skin/fitter.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "rig/rounding.hpp"

namespace pliant::skinning {

Fitter::Fitter(std::string name, const WriteOptions& options, std::size_t frames)
    : name_(std::move(name)),
      options_(options),
      frame_count_(frames),
      clips_(options.clips.empty() ? std::vector<NamedClip>{{"", frames}} : options.clips) {
  resolve_backend({options_.execution.backend == Backend::kCuda ? Backend::kCuda : Backend::kCpu, 0, 0,
                   options_.execution.device});
}

double Fitter::step_of(std::span<const Vec3> rest) const {
  const double step = options_.compact.compress ? rig::step_for(rest) : 0;
  if (step == 0 || !options_.compact.max_error) return step;
  return std::min(step, rig::power_below(*options_.compact.max_error * diagonal(rest) / 16));
}

Device Fitter::device_for(const Frames& frames, std::size_t bones) {
  Workload workload = bones == 0 ? Workload{} : Poser::workload(frames.vertices, bones, frames.count);
  // Only poses cross then.
  if (frames.open) workload.bus_bytes = 240.0 * static_cast<double>(bones);
  const BackendChoice choice = choose_backend(options_.execution, workload);
  notes_.insert(notes_.end(), choice.notes.begin(), choice.notes.end());
  if (bones > 0) compaction_.backend = choice.execution.backend;
  return Device(choice.execution);
}

Motion Fitter::fit(const Armature& armature, const Frames& frames, const Normals* normals, double step,
                   const Device& device) {
  const double size = Scaling(armature.mesh().rest).size;
  // The first of several instances stands for them all.
  std::optional<Verifier> verifier;
  if (options_.verify > 0 && points_ == 0 && armature.size() > 0) {
    verifier.emplace(options_.verify, frame_count_);
  }
  MotionOptions asked{.step = step, .normals = normals, .verifier = verifier ? &*verifier : nullptr};
  if (options_.compact.max_error) asked.tolerance = *options_.compact.max_error * size;
  Motion motion = fit_motion(armature, frames, asked, device);

  if (verifier) compaction_.verification = verifier->result();
  compaction_.bones = std::max(compaction_.bones, armature.size());
  compaction_.shapes = std::max(compaction_.shapes, motion.shapes.count);
  compaction_.max_error = std::max(compaction_.max_error, motion.furthest / size);
  sum_of_squares_ += motion.sum_of_squares / (size * size);
  points_ += static_cast<double>(frames.count) * static_cast<double>(frames.vertices);
  compaction_.rms_error = std::sqrt(sum_of_squares_ / points_);
  if (!std::isfinite(sum_of_squares_)) fail<Error>("the fit is not finite; write the frames without fitting");
  if (asked.tolerance && motion.furthest > *asked.tolerance) {
    fail("{}: --max-error {:g} cannot be kept, as vertex {} stays {:.2g} of the diagonal off in frame {}: {}",
         name_, *options_.compact.max_error, motion.worst_vertex, motion.furthest / size,
         motion.worst_frame % frame_count_,
         motion.is_flattened
             ? "the mesh is flattened there, so no morph target can move it; raise it, or leave out --bones"
             : "a file's floats hold no more of frames that reach so far; raise it");
  }
  has_shape_for_each_frame_ = has_shape_for_each_frame_ || motion.shapes.are_frames;
  watch_between_frames(armature, motion.keys, size);
  return motion;
}

void Fitter::watch_between_frames(const Armature& armature, std::span<const Transform> keys, double size) {
  // The keys have all the clips for each instance in turn.
  std::vector<std::size_t> starts{0};
  while (starts.back() * armature.size() < keys.size()) {
    starts.push_back(starts.back() + clips_[(starts.size() - 1) % clips_.size()].frames);
  }
  std::vector<Wobble> found(starts.size() - 1);
  share_out(found.size(), [&](std::size_t c) {
    found[c] = find_wobble(
        armature, keys.subspan(starts[c] * armature.size(), (starts[c + 1] - starts[c]) * armature.size()));
  });
  for (std::size_t c = 0; c < found.size(); ++c) {
    if (found[c].distance / size > wobble_.distance) {
      wobble_ = {found[c].distance / size, (starts[c] + found[c].frame) % frame_count_};
    }
  }
}

Notes Fitter::notes() const {
  Notes notes = notes_;
  const CompactOptions& compact = options_.compact;
  // A vertex that is this far off shows.
  constexpr double kVisible = 0.05;
  // A shake shows sooner.
  constexpr double kVisibleWobble = 0.01;
  if (has_shape_for_each_frame_) {
    notes.emplace_back(fmt::format(
        "{}: the frames have too little in common for shapes to save much, so each has its own morph target; "
        "raise --max-error above their noise",
        name_));
  }
  if (wobble_.distance > std::max(kVisibleWobble, compaction_.max_error)) {
    notes.emplace_back(fmt::format(
        "{}: between frames {} and {}, the bones swing a vertex {:.2g} of the diagonal off its path; more "
        "frames a second make that less",
        name_, wobble_.frame, wobble_.frame + 1, wobble_.distance));
  }
  if (!compact.max_error && compaction_.max_error > kVisible) {
    notes.emplace_back(fmt::format(
        "{}: bones alone leave a vertex {:.0f}% of the diagonal off; {}--max-error corrects that", name_,
        100 * compaction_.max_error, compact.own_skeleton ? "" : "more --bones may help, and "));
  }
  return notes;
}

}  // namespace pliant::skinning
