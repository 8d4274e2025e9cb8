#include <algorithm>
#include <array>
#include <cmath>

#include "checks/bench.hpp"
#include "checks/selftest.hpp"
#include "examples/lattices.hpp"

namespace pliant::checks {
namespace {

/// Of each checked frame, this many points are held to the reference.
constexpr std::size_t kCheckedPoints = 4096;

/// An 8 × 8 × 8 B-spline lattice around a mesh, whose final shape differs in each frame.
class Rig {
 public:
  Rig(const Mesh& mesh, bool curved, bool travels)
      : points_(mesh.positions),
        tool_(tool_of(curved)),
        lattice_(tool_),
        travels_(travels),
        fitted_(fit_box(tool_of(false).rest, points_, 0.1)) {}

  [[nodiscard]] std::span<const Vec3> points() const { return points_; }

  [[nodiscard]] Animation finals(std::size_t frames) const {
    Animation deformed;
    for (std::uint32_t f = 0; f < frames; ++f) deformed.add_frame(examples::shaken(tool_.rest, 0.04, f));
    return deformed;
  }

  /// One, or one for each frame if the lattice travels and the mesh is embedded anew.
  [[nodiscard]] std::vector<Deformation> jobs(const Animation& finals, ConstFrameView points,
                                              FrameView result) const {
    if (!travels_) return {{lattice_, points, finals.positions(), result, fitted_}};
    std::vector<Deformation> jobs;
    jobs.reserve(finals.frame_count());
    for (std::size_t f = 0; f < finals.frame_count(); ++f) {
      jobs.push_back({lattice_, points, finals.frame(f), result.slice(f), placement(f)});
    }
    return jobs;
  }

  /// Of a batch whose frames are `frame(0)`, `frame(1)` and so on.
  [[nodiscard]] double error(const Animation& finals, const auto& frame) const {
    const std::vector<Vec3> rest = sample_of(points_);
    const double size = diagonal(points_);
    std::vector<Vec3> expected(rest.size());
    LatticeWorkspace reference({.backend = Backend::kReference});
    double largest = 0;
    for (const std::size_t f : spread(finals.frame_count(), kCheckedFrames)) {
      reference.apply(std::array{
          Deformation{lattice_, frame_of(rest), finals.frame(f), frame_of(expected), placement(f)}});
      largest = std::max(largest, relative_distance(sample_of(frame(f)), expected, size));
    }
    return largest;
  }

 private:
  static Tool tool_of(bool curved) {
    Tool tool{.layout = {.size = {8, 8, 8}}};
    tool.rest = box_lattice(tool.layout.size, {0, 0, 0}, {1, 1, 1});
    for (Vec3& p : tool.rest) p.y += curved ? 0.05 * std::sin(6 * p.x) : 0;
    return tool;
  }

  static std::vector<Vec3> sample_of(std::span<const Vec3> points) {
    std::vector<Vec3> sample;
    for (const std::size_t i : spread(points.size(), kCheckedPoints)) sample.push_back(points[i]);
    return sample;
  }

  [[nodiscard]] Affine placement(std::size_t frame) const {
    return travels_ ? fitted_ * Affine{{}, {0.05 * std::sin(static_cast<double>(frame)), 0, 0}} : fitted_;
  }

  std::vector<Vec3> points_;
  Tool tool_;
  Lattice lattice_;
  bool travels_;
  Affine fitted_;
};

Timer time_lattice(const Mesh& mesh, bool curved, bool travels) {
  return [rig = Rig(mesh, curved, travels), curved](const Trial& trial) {
    LatticeWorkspace workspace(trial.execution);
    const bool reference = workspace.backend() == Backend::kReference;
    const std::size_t count = rig.points().size();
    const std::size_t frames = trial.frames.value_or(reference ? 1 : workspace.chunk_frames(count));
    const Animation finals = rig.finals(frames);
    Animation result(count, frames);
    std::vector<Deformation> jobs = rig.jobs(finals, frame_of(rig.points()), result.view());
    // The first run allocates. Its frames are wiped, so that they cannot pass for those of the timed runs.
    workspace.apply(jobs);
    std::ranges::fill(result.positions(), Vec3{});
    Timing timing{.frames = frames, .seconds = fastest(trial.repeats, [&] { workspace.apply(jobs); })};
    if (!curved) timing.work = {12.0 * static_cast<double>(count), 504.0 * static_cast<double>(count)};
    if (reference) return timing;
    timing.error = rig.error(finals, [&](std::size_t f) { return result.frame(f); });
    if (workspace.backend() != Backend::kCuda) return timing;

    const DevicePoints from(rig.points(), trial.execution);
    const DevicePoints to(frames * count, trial.execution);
    jobs = rig.jobs(finals, from.frames(count), to.frames(count));
    timing.resident_seconds = fastest(trial.repeats, [&] { workspace.apply(jobs); });
    timing.error =
        std::max(*timing.error, rig.error(finals, [&](std::size_t f) { return to.read(f * count, count); }));
    return timing;
  };
}

}  // namespace

std::vector<BenchJob> lattice_jobs() {
  const auto job = [](const char* name, bool curved, bool travels) {
    return BenchJob{
        .name = name,
        .prepare = [=](const Mesh& m, const BenchSettings&) { return time_lattice(m, curved, travels); },
        .tolerance = 1e-5,
        .smallest = 10'000,
        .largest_batch = travels ? 0U : 256U};
  };
  return {job("lattice", false, false), job("moving-lattice", false, true),
          job("curved-lattice", true, true)};
}

}  // namespace pliant::checks
