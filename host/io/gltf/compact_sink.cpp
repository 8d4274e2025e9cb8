#include "io/gltf/compact_sink.hpp"

#include <algorithm>
#include <cmath>

#include "cpu/threads.hpp"
#include "io/gltf/mesh_writer.hpp"
#include "skin/fit.hpp"

namespace pliant::io::gltf {

CompactSink::CompactSink(const SinkRequest& request, std::vector<FrameSpool::Part> parts)
    : options_(request.options),
      frame_count_(request.frame_count),
      scalar_(scalar_for(request.mesh.positions)),
      builder_(request.path, options_.compact.compress),
      spool_(request.path, std::move(parts)) {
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
  return motion;
}

Notes CompactSink::commit() {
  spool_.finish();
  kernels::cpu::Threads(thread_count(options_.execution)).run([&] { build(); });
  builder_.commit();

  const CompactOptions& compact = options_.compact;
  // A vertex that is this far off shows.
  constexpr double kVisible = 0.05;
  if (compact.max_error && compaction_.max_error > *compact.max_error) {
    notes_.push_back(fmt::format(
        "{}: --max-error {:g} was not reached, as a vertex stays {:.2g} of the diagonal off; {}",
        builder_.name(), *compact.max_error, compaction_.max_error,
        compaction_.max_error < 1e-5 ? "floats hold no more" : "no shape can correct it under these bones"));
  } else if (!compact.max_error && compaction_.max_error > kVisible) {
    notes_.push_back(
        fmt::format("{}: bones alone leave a vertex {:.0f}% of the diagonal off; {}--max-error corrects that",
                    builder_.name(), 100 * compaction_.max_error,
                    compact.own_skeleton ? "" : "more --bones may help, and "));
  }
  return std::move(notes_);
}

}  // namespace pliant::io::gltf
