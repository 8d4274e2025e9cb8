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

/// `single` is the same job with one iteration, whose time is taken off to find an iteration's.
template <class Workspace, class Job>
Timer timer(const Job& job, const std::shared_ptr<Job>& single,
            const std::function<Animation(std::size_t)>& make_input, double size, BenchSettings settings) {
  return [=,
          expected = job.apply(make_input(1), {.backend = Backend::kReference})](const Execution& execution) {
    Workspace workspace(job, execution);
    const Animation input = make_input(
        settings.frames.value_or(workspace.backend() == Backend::kReference ? 2 : workspace.chunk_frames()));
    std::vector<TransferResult> results;
    const auto seconds = [&] { return fastest(settings.repeats, [&] { solve(workspace, input, results); }); };
    // The first run allocates, and is the one that is checked.
    Timing timing{
        .frames = input.frame_count(),
        .error = relative_distance(solve(workspace, input, results).frame(0), expected.frame(0), size)};
    timing.seconds = seconds();
    if (single) {
      workspace = Workspace(*single, execution);
      solve(workspace, input, results);
      timing.seconds_per_iteration =
          (timing.seconds - seconds()) / (static_cast<double>(timing.frames) * (settings.iterations - 1));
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

Timer time_transfer(const Mesh& mesh, const BenchSettings& settings, const RigidityOptions& options) {
  Mesh target = mesh;
  for (Vec3& p : target.positions) p.y *= 1.25;
  const Correspondence map = correspond(mesh, target);
  const auto single =
      options.tolerance == 0 ? std::make_shared<Transfer>(mesh, target, map, once(options)) : nullptr;
  return timer<TransferWorkspace>(
      Transfer(mesh, target, map, options), single,
      [mesh](std::size_t frames) { return examples::wobble(mesh, frames); }, diagonal(target.positions),
      settings);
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
  return timer<ArapWorkspace>(
      Arap(mesh, options), std::make_shared<Arap>(mesh, once(options)),
      [handles](std::size_t frames) { return examples::wobble(handles, frames); }, diagonal(mesh.positions),
      settings);
}

}  // namespace

std::vector<BenchJob> rigidity_jobs() {
  return {
      {"transfer", [](const Mesh& m,
                      const BenchSettings& s) { return time_transfer(m, s, {.solver = Solver::kCholesky}); }},
      {"rigid-transfer",
       [](const Mesh& m, const BenchSettings& s) {
         return time_transfer(m, s, iterating(s, Solver::kCholesky));
       }},
      {"rigid-transfer-cg",
       [](const Mesh& m, const BenchSettings& s) { return time_transfer(m, s, iterating(s, Solver::kCg)); }},
      {"arap", time_arap}};
}

}  // namespace pliant::checks
