#include <algorithm>
#include <cmath>

#include "checks/bench.hpp"
#include "checks/selftest.hpp"
#include "examples/lattices.hpp"

namespace pliant::checks {
namespace {

/// An 8 × 8 × 8 B-spline lattice around the mesh, whose final shape differs in each frame. If it travels, the
/// mesh is embedded anew in each.
Timer time_lattice(const Mesh& mesh, bool curved, bool travels) {
  Tool tool{.layout = {.size = {8, 8, 8}}};
  tool.rest = box_lattice(tool.layout.size, {0, 0, 0}, {1, 1, 1});
  const Affine fitted = fit_box(tool.rest, mesh.positions, 0.1);
  for (Vec3& p : tool.rest) p.y += curved ? 0.05 * std::sin(6 * p.x) : 0;
  const Lattice lattice(tool);
  // Without a result, the jobs are for device buffers.
  const auto jobs_for = [=](const Animation& deformed, std::span<const Vec3> points, std::span<Vec3> result) {
    const std::size_t frames = deformed.frame_count();
    if (!travels) return std::vector<LatticeJob>{{lattice, points, deformed.positions(), result, fitted}};
    std::vector<LatticeJob> jobs;
    for (std::size_t f = 0; f < frames; ++f) {
      const Affine shift{{}, {0.05 * std::sin(static_cast<double>(f)), 0, 0}};
      jobs.push_back({lattice, points, deformed.frame(f), result.subspan(f * points.size(), points.size()),
                      fitted * shift});
    }
    return jobs;
  };
  const auto finals = [rest = tool.rest](std::size_t frames) {
    Animation deformed;
    for (std::uint32_t f = 0; f < frames; ++f) deformed.add_frame(examples::shaken(rest, 0.04, f));
    return deformed;
  };
  Animation expected(mesh.vertex_count(), 1);
  LatticeWorkspace reference({.backend = Backend::kReference});
  reference.apply(jobs_for(finals(1), mesh.positions, expected.positions()));

  return [=, points = mesh.positions, size = diagonal(mesh.positions)](const Trial& trial) {
    LatticeWorkspace workspace(trial.execution);
    const std::size_t count = points.size();
    const std::size_t frames =
        trial.frames.value_or(workspace.backend() == Backend::kReference ? 1 : workspace.chunk_frames(count));
    const Animation deformed = finals(frames);
    Animation result(count, frames);
    std::vector<LatticeJob> jobs = jobs_for(deformed, points, result.positions());
    workspace.apply(jobs);
    Timing timing{.frames = frames,
                  .seconds = fastest(trial.repeats, [&] { workspace.apply(jobs); }),
                  .error = relative_distance(result.frame(0), expected.frame(0), size),
                  .work = curved
                              ? Work{}
                              : Work{12.0 * static_cast<double>(count), 504.0 * static_cast<double>(count)}};
    if (workspace.backend() != Backend::kCuda) return timing;

    const DevicePoints from(points, trial.execution);
    const DevicePoints to(frames * count, trial.execution);
    jobs = jobs_for(deformed, {}, {});
    std::vector<DeviceLatticeArrays> arrays(jobs.size());
    for (std::size_t j = 0; j < jobs.size(); ++j) {
      arrays[j] = {{from.data(), 1, count}, {to.data() + 3 * j * count, frames / jobs.size(), count}};
    }
    timing.resident_seconds = fastest(trial.repeats, [&] { workspace.apply(jobs, arrays, nullptr); });
    timing.error = std::max(timing.error, relative_distance(to.read(count), expected.frame(0), size));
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
