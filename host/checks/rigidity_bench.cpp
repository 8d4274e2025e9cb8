#include <algorithm>
#include <array>
#include <memory>

#include "checks/bench.hpp"
#include "checks/selftest.hpp"
#include "examples/shapes.hpp"
#include "mesh/require_faces.hpp"
#include "pliant/arap.hpp"

namespace pliant::checks {
namespace {

const Animation& solve(TransferWorkspace& workspace, const Animation& input,
                       std::vector<TransferResult>& results) {
  workspace.apply(input, results);
  return results[0].frames;
}

const Animation& solve(ArapWorkspace& workspace, const Animation& input,
                       std::vector<TransferResult>& results) {
  results.resize(1);
  workspace.apply(input, results[0]);
  return results[0].frames;
}

/// The same frames between device buffers. The error covers them too.
void time_resident(TransferWorkspace& workspace, const Animation& input, const Animation& expected,
                   double size, const Trial& trial, Timing& timing) {
  const DevicePoints poses(input.positions(), trial.execution);
  const DevicePoints result(timing.frames * expected.vertex_count(), trial.execution);
  const std::array outputs{DeviceFrames<float>{result.data(), timing.frames, expected.vertex_count()}};
  timing.resident_seconds = fastest(trial.repeats, [&] {
    workspace.apply({poses.data(), timing.frames, input.vertex_count()}, outputs, nullptr);
  });
  timing.error = std::max(timing.error,
                          relative_distance(result.read(expected.vertex_count()), expected.frame(0), size));
}

/// Some unlike poses, repeated.
Animation poses_of(const Mesh& mesh, std::size_t frames) {
  const Animation unlike = examples::wobble(mesh, std::min<std::size_t>(frames, 37));
  Animation poses(mesh.vertex_count(), frames);
  for (std::size_t f = 0; f < frames; ++f) {
    std::copy_n(unlike.frame(f % unlike.frame_count()).begin(), mesh.vertex_count(), poses.frame(f).begin());
  }
  return poses;
}

/// The sums of the table in docs/gpu.md, without the factor's arithmetic. CG's work varies, and is not
/// counted.
Work work_of(const Mesh& mesh, const RigidityOptions& options) {
  if (options.solver == Solver::kCg) return {};
  const auto v = static_cast<double>(mesh.vertex_count());
  const auto t = static_cast<double>(mesh.corners.size() - 2 * mesh.face_count());
  const Work once{144 * v + 100 * t, 33 * v + 284 * t};
  if (options.tolerance > 0) {
    return {once.bytes + 2 * (132 * v + 48 * t), once.operations + 2 * (18 * v + 72 * t)};
  }
  const double further_passes = std::max(options.local_iterations - 1, 0);
  return {once.bytes + options.iterations * (204 * v + (96 + 48 * further_passes) * t),
          once.operations + options.iterations * (33 * v + (337 + 75 * further_passes) * t)};
}

/// `driver` is what is posed: the source, or the handles. `single` is the same job with one iteration, whose
/// time is taken off to find an iteration's.
template <class Workspace, class Job>
Timer timer(const Job& job, const std::shared_ptr<Job>& single, const Mesh& driver, const Mesh& target,
            const RigidityOptions& options) {
  return [=, size = diagonal(target.positions), work = work_of(target, options),
          expected = job.apply(poses_of(driver, 1), {.backend = Backend::kReference})](const Trial& trial) {
    Workspace workspace(job, trial.execution);
    const Animation input = poses_of(
        driver,
        trial.frames.value_or(workspace.backend() == Backend::kReference ? 1 : workspace.chunk_frames()));
    std::vector<TransferResult> results;
    const auto seconds = [&] { return fastest(trial.repeats, [&] { solve(workspace, input, results); }); };
    // The first run allocates, and is the one that is checked.
    Timing timing{
        .frames = input.frame_count(),
        .error = relative_distance(solve(workspace, input, results).frame(0), expected.frame(0), size),
        .work = work};
    timing.seconds = seconds();
    if constexpr (std::is_same_v<Job, Transfer>) {
      if (workspace.backend() == Backend::kCuda) {
        time_resident(workspace, input, expected, size, trial, timing);
      }
    }
    if (single) {
      workspace = Workspace(*single, trial.execution);
      solve(workspace, input, results);
      timing.seconds_per_iteration =
          (timing.seconds - seconds()) / (static_cast<double>(timing.frames) * (options.iterations - 1));
    }
    return timing;
  };
}

RigidityOptions iterating(const BenchSettings& settings, Solver solver) {
  return {.rigidity = 1.0,
          .iterations = settings.iterations,
          .local_iterations = settings.local_iterations,
          .tolerance = 0,
          .solver = solver};
}

RigidityOptions once(RigidityOptions options) {
  options.iterations = 1;
  return options;
}

Timer time_transfer(const Mesh& mesh, const RigidityOptions& options) {
  Mesh target = mesh;
  for (Vec3& p : target.positions) p.y *= 1.25;
  const Correspondence map = correspond(mesh, target);
  const auto single =
      options.tolerance == 0 ? std::make_shared<Transfer>(mesh, target, map, once(options)) : nullptr;
  return timer<TransferWorkspace>(Transfer(mesh, target, map, options), single, mesh, target, options);
}

Timer time_arap(const Mesh& mesh, const BenchSettings& settings) {
  require_faces(mesh.name, mesh.face_count());
  constexpr std::size_t kHandles = 16;
  RigidityOptions options = iterating(settings, Solver::kCholesky);
  Mesh handles;
  for (std::size_t h = 0; h < kHandles; ++h) {
    options.handles.push_back(mesh.corners.at(h * mesh.corners.size() / kHandles));
    handles.positions.push_back(mesh.positions[options.handles.back()]);
  }
  return timer<ArapWorkspace>(Arap(mesh, options), std::make_shared<Arap>(mesh, once(options)), handles, mesh,
                              options);
}

}  // namespace

std::vector<BenchJob> rigidity_jobs() {
  const auto linear = [](const Mesh& m, const BenchSettings&) {
    return time_transfer(m, {.solver = Solver::kCholesky});
  };
  const auto rigid = [](Solver solver) {
    return [solver](const Mesh& m, const BenchSettings& s) { return time_transfer(m, iterating(s, solver)); };
  };
  return {
      {.name = "transfer", .prepare = linear, .largest_batch = 1024, .solves = true},
      {.name = "rigid-transfer", .prepare = rigid(Solver::kCholesky), .largest_batch = 1024, .solves = true},
      {.name = "rigid-transfer-cg", .prepare = rigid(Solver::kCg), .solves = true},
      {.name = "arap", .prepare = time_arap, .solves = true}};
}

}  // namespace pliant::checks
