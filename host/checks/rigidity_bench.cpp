#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>
#include <type_traits>

#include "checks/bench.hpp"
#include "checks/selftest.hpp"
#include "examples/people.hpp"
#include "examples/shapes.hpp"
#include "mesh/require_faces.hpp"
#include "pliant/arap.hpp"

namespace pliant::checks {
namespace {

/// A batch repeats this many unlike poses, so the reference solves no more, whichever frames are checked. It
/// is odd, so that lanes, warps and streams do not line up with it.
constexpr std::size_t kUnlikePoses = 3;

Animation poses_of(const Mesh& mesh, std::size_t frames) {
  const Animation unlike = examples::wobble(mesh, kUnlikePoses);
  Animation poses(mesh.vertex_count(), frames);
  for (std::size_t f = 0; f < frames; ++f) {
    std::ranges::copy(unlike.frame(f % kUnlikePoses), poses.frame(f).begin());
  }
  return poses;
}

/// A job, and what the reference makes of each unlike pose.
template <class Job>
struct Solved {
  Solved(Job its_job, const Mesh& driver, const Mesh& target)
      : job(std::move(its_job)),
        expected(job.apply(poses_of(driver, kUnlikePoses), {.backend = Backend::kReference})),
        size(diagonal(target.positions)) {}

  /// Of a batch whose frames are `frame(0)` to `frame(frames - 1)`.
  [[nodiscard]] double error(std::size_t frames, const auto& frame) const {
    double largest = 0;
    for (const std::size_t f : spread(frames, kCheckedFrames)) {
      largest = std::max(largest, relative_distance(frame(f), expected.frame(f % kUnlikePoses), size));
    }
    return largest;
  }

  Job job;
  Animation expected;
  double size;
};

struct Run {
  double seconds;
  double error;
};

template <class Workspace, class Job>
Run run_on_host(Workspace& workspace, const Solved<Job>& solved, const Animation& input, int repeats) {
  Animation result(solved.expected.vertex_count(), input.frame_count());
  const auto solve = [&] { workspace.apply(input.view(), result.view()); };
  // The first run allocates. Its frames are wiped, so that they cannot pass for those of the timed runs.
  solve();
  std::ranges::fill(result.positions(), Vec3{});
  return {fastest(repeats, solve),
          solved.error(input.frame_count(), [&](std::size_t f) { return result.frame(f); })};
}

Run run_on_device(TransferWorkspace& workspace, const Solved<Transfer>& solved, const Animation& input,
                  const Trial& trial) {
  const std::size_t frames = input.frame_count();
  const std::size_t vertices = solved.expected.vertex_count();
  const DevicePoints poses(input.positions(), trial.execution);
  const DevicePoints result(frames * vertices, trial.execution);
  return {fastest(trial.repeats,
                  [&] { workspace.apply(poses.frames(input.vertex_count()), result.frames(vertices)); }),
          solved.error(frames, [&](std::size_t f) { return result.read(f * vertices, vertices); })};
}

/// The sums of the table in docs/kernels.md, without the factor's arithmetic or that which patches repeat.
/// CG's work varies, and is not counted.
Work work_of(const Mesh& mesh, const RigidityOptions& options) {
  if (options.solver == Solver::kCg) return {};
  const auto v = static_cast<double>(mesh.vertex_count());
  const auto t = static_cast<double>(mesh.corners.size() - 2 * mesh.face_count());
  const Work once{144 * v + 100 * t, 33 * v + 284 * t};
  if (options.tolerance > 0) {
    return {once.bytes + 2 * (132 * v + 48 * t), once.operations + 2 * (18 * v + 72 * t)};
  }
  const double further_passes = std::max(options.local_iterations - 1, 0);
  const double further_rounds = std::floor(further_passes / 4);
  return {once.bytes + options.iterations * (204 * v + 80 * t + further_rounds * (12 * v + 32 * t)),
          once.operations + options.iterations * (33 * v + (337 + 75 * further_passes) * t)};
}

/// CG takes up to ten times as long for a frame, so its batches are smaller.
std::size_t cg_batch(std::size_t vertices) {
  return std::bit_floor(std::max<std::size_t>(3'000'000 / vertices, 16));
}

/// `plan` makes the job from options, and `driver` is what is posed: the source, or the handles.
template <class Workspace, class Plan>
Timer timer(const Plan& plan, const RigidityOptions& options, const Mesh& driver, const Mesh& target) {
  using Job = std::invoke_result_t<Plan, RigidityOptions>;
  // The time of the job with one iteration is taken off to find an iteration's.
  std::optional<Solved<Job>> single;
  if (options.tolerance == 0) {
    RigidityOptions once = options;
    once.iterations = 1;
    single.emplace(plan(once), driver, target);
  }
  return [whole = Solved(plan(options), driver, target), single = std::move(single), driver,
          work = work_of(target, options), iterations = options.iterations,
          most = options.solver == Solver::kCg ? cg_batch(target.vertex_count())
                                               : kMaxFrames](const Trial& trial) {
    Workspace workspace(whole.job, trial.execution);
    const bool reference = workspace.backend() == Backend::kReference;
    const Animation input =
        poses_of(driver, trial.frames.value_or(reference ? 1 : std::min(workspace.chunk_frames(), most)));
    auto [seconds, error] = run_on_host(workspace, whole, input, trial.repeats);
    Timing timing{.frames = input.frame_count(), .seconds = seconds, .work = work};
    if constexpr (std::is_same_v<Job, Transfer>) {
      if (workspace.backend() == Backend::kCuda) {
        const Run resident = run_on_device(workspace, whole, input, trial);
        timing.resident_seconds = resident.seconds;
        error = std::max(error, resident.error);
      }
    }
    if (single) {
      workspace = Workspace(single->job, trial.execution);
      const Run first = run_on_host(workspace, *single, input, trial.repeats);
      timing.seconds_per_iteration =
          (seconds - first.seconds) / (static_cast<double>(timing.frames) * (iterations - 1));
      error = std::max(error, first.error);
    }
    if (!reference) timing.error = error;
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

Timer time_transfer(const Mesh& mesh, const RigidityOptions& options) {
  Mesh target = mesh;
  for (Vec3& p : target.positions) p.y *= 1.25;
  const Correspondence map = correspond(mesh, target);
  return timer<TransferWorkspace>([&](const RigidityOptions& o) { return Transfer(mesh, target, map, o); },
                                  options, mesh, target);
}

/// A person whose arms hang close to the trunk, onto a stouter one. Only the size of the mesh counts.
Timer time_body(const Mesh& mesh, bool has_contact) {
  // The surface nets of this person have about so many vertices for a cell of 1.
  constexpr double kVertices = 2.6;
  const double cell = std::min(std::sqrt(kVertices / static_cast<double>(mesh.vertex_count())), 0.06);
  const Mesh source = examples::with_flesh(examples::person({.arms = 70}), 1, cell).mesh;
  Mesh target = source;
  for (Vec3& p : target.positions) p.z *= 1.4;
  const Correspondence map = correspond(source, target);
  return timer<TransferWorkspace>(
      [&](const RigidityOptions& o) { return Transfer(source, target, map, o); },
      {.solver = Solver::kCholesky, .ground = has_contact, .contact = has_contact}, source, target);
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
  return timer<ArapWorkspace>([&](const RigidityOptions& o) { return Arap(mesh, o); }, options, handles,
                              mesh);
}

}  // namespace

std::vector<BenchJob> rigidity_jobs() {
  const auto linear = [](const Mesh& m, const BenchSettings&) {
    return time_transfer(m, {.solver = Solver::kCholesky});
  };
  const auto rigid = [](Solver solver) {
    return [solver](const Mesh& m, const BenchSettings& s) { return time_transfer(m, iterating(s, solver)); };
  };
  const auto body = [](bool has_contact) {
    return [has_contact](const Mesh& m, const BenchSettings&) { return time_body(m, has_contact); };
  };
  return {
      {.name = "transfer", .prepare = linear, .largest_batch = 1024, .solves = true},
      {.name = "rigid-transfer", .prepare = rigid(Solver::kCholesky), .largest_batch = 1024, .solves = true},
      {.name = "rigid-transfer-cg", .prepare = rigid(Solver::kCg), .solves = true},
      {.name = "body", .prepare = body(false)},
      {.name = "body-contact", .prepare = body(true)},
      {.name = "arap", .prepare = time_arap, .solves = true}};
}

}  // namespace pliant::checks
