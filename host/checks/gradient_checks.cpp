// Gradients, warm starts, and a user's own systems.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "checks/bench.hpp"
#include "checks/selftest.hpp"
#include "examples/shapes.hpp"
#include "mesh/triangulate.hpp"
#include "pliant/arap.hpp"
#include "pliant/lattice.hpp"
#include "pliant/linear.hpp"

namespace pliant::checks {
namespace {

constexpr Execution kReference{.backend = Backend::kReference};
/// Of the largest entry. Backends may stop an iteration apart.
constexpr double kGradientAgreement = 3e-3;

/// Smooth over the mesh, and different in each frame.
Animation cotangent_for(std::span<const Vec3> rest, std::size_t frames) {
  Animation seeds(rest.size(), frames);
  for (std::size_t i = 0; i < seeds.positions().size(); ++i) {
    const std::size_t frame = i / rest.size();
    const Vec3 p = 2 * rest[i % rest.size()] + static_cast<double>(frame % 3) * Vec3{1, 2, 3};
    seeds.positions()[i] = {std::sin(p.y), std::cos(p.z + p.x), std::sin(p.x)};
  }
  return seeds;
}

double share_apart(std::span<const Vec3> found, std::span<const Vec3> expected) {
  return relative_distance(found, expected, norm(std::ranges::max(expected, {}, norm)));
}

/// Of each of several arrays, against the reference's.
Check gradient_check(std::string name, const std::function<std::vector<Animation>(const Execution&)>& job) {
  return {std::move(name), kGradientAgreement, [job](const Execution& execution) {
            const std::vector<Animation> expected = job(kReference);
            const std::vector<Animation> found = job(execution);
            double error = 0;
            for (std::size_t i = 0; i < found.size(); ++i) {
              error = std::max(error, share_apart(found[i].positions(), expected[i].positions()));
            }
            return error;
          }};
}

Animation as_points(std::span<const double> values) {
  Animation points(values.size(), 1);
  for (std::size_t i = 0; i < values.size(); ++i) points.positions()[i].x = values[i];
  return points;
}

/// A ring with painted weights, and a vertex in no face that it carries.
std::vector<Animation> transfer_gradients(const Execution& execution, Form form) {
  Mesh source = examples::lumpy_torus(150, 0.1);
  Mesh target = examples::lumpy_torus(150, 0.3);
  for (Mesh* mesh : {&source, &target}) mesh->positions.push_back({0.2, 1.5, 0.1});
  std::vector<double> painted(target.vertex_count());
  std::ranges::transform(target.positions, painted.begin(),
                         [](const Vec3& p) { return 1 + 0.5 * std::sin(2 * p.x); });
  RigidityOptions options{
      .rigidity = painted, .animation_weight = painted, .local_iterations = 2, .tolerance = 1e-6};
  if (form == Form::kShort) options.iterations = 2;
  const Transfer transfer(source, target, correspond(source, target), options);
  const Animation poses = examples::wobble(source, form == Form::kShort ? 2 : 33);
  Animation by_poses(source.vertex_count(), poses.frame_count());
  const GradientReport report =
      TransferWorkspace(transfer, execution)
          .gradient(poses.view(), {},
                    {cotangent_for(target.positions, poses.frame_count()).view(), by_poses.view(), {}, true});
  return {by_poses, as_points(report.rigidity), as_points(report.animation_weight)};
}

/// A ring whose third handle lets go in the second of its chained frames.
Animation chained(const Execution& execution, Form form) {
  const Mesh ring = examples::lumpy_torus(150);
  const std::vector<Index> handles{0, 1, 40, 77, 78};
  const Animation poses = examples::wobble(ring, 3);
  Animation positions(handles.size(), 3);
  for (std::size_t i = 0; i < 15; ++i) positions.positions()[i] = poses.frame(i / 5)[handles[i % 5]];
  std::vector<std::uint8_t> held(15, 1);
  held[7] = 0;
  Animation frames(ring.vertex_count(), 3);
  ArapWorkspace(Arap(ring, {.handles = handles, .iterations = form == Form::kShort ? 1 : 6, .tolerance = 0}),
                execution)
      .resume(positions.view(), frames.view(), {poses.view().slice(0), true, held});
  return frames;
}

struct LatticeCase {
  LatticeCase(const Mesh& mesh, Index side, std::size_t frames)
      : points(mesh.positions), cotangent(cotangent_for(points, frames)) {
    const std::array unit{Vec3{}, Vec3{1, 1, 1}};
    const Affine box = fit_box(unit, points, 0.1);
    tool.layout.size = {side, side, side};
    tool.rest = box_lattice(tool.layout.size, box(unit[0]), box(unit[1]));
    finals = examples::wobble({.positions = tool.rest}, frames);
  }

  /// By the points, and by the final lattices.
  [[nodiscard]] std::vector<Animation> gradients(LatticeWorkspace& workspace, bool by_points = true) const {
    std::vector<Animation> found{Animation(by_points ? points.size() : 0, 1), finals};
    workspace.gradient({Lattice(tool.layout, tool.rest), frame_of(points), finals.positions()},
                       {cotangent.view(), found[0].view(), found[1].positions()});
    return found;
  }

  std::vector<Vec3> points;
  Animation cotangent;
  Tool tool;
  Animation finals;
};

/// A mesh's graph Laplacian plus a little of the identity, with right-hand sides whose solutions are known.
struct LinearCase {
  LinearCase(const Mesh& mesh, std::size_t count) : rows(mesh.vertex_count()), columns(count) {
    std::vector<std::vector<Index>> around(rows);
    for (const Triangle& t : triangulate(mesh)) {
      for (int k = 0; k < 3; ++k) around[t[k]].push_back(t[(k + 1) % 3]);
    }
    for (Index v = 0; v < rows; ++v) {
      indices.push_back(v);
      values.push_back(static_cast<double>(around[v].size()) + 0.01);
      indices.insert(indices.end(), around[v].begin(), around[v].end());
      values.resize(indices.size(), -1);
      offsets.push_back(static_cast<Index>(indices.size()));
    }
    for (std::size_t i = 0; i < rows * columns; ++i) {
      x.push_back(std::sin(static_cast<double>(1 + i % columns % 7) *
                           mesh.positions[i / columns][static_cast<int>(i % columns % 3)]));
    }
    b.resize(x.size());
    for (std::size_t i = 0; i < b.size(); ++i) {
      for (Index k = offsets[i / columns]; k < offsets[i / columns + 1]; ++k) {
        b[i] += values[k] * x[indices[k] * columns + i % columns];
      }
    }
  }

  [[nodiscard]] LinearSystem system(Solver solver) const {
    return LinearSystem({offsets, indices, values}, solver);
  }
  [[nodiscard]] ConstColumnView view(const std::vector<double>& numbers) const {
    return {numbers.data(), Scalar::kDouble, Place::kHost, rows, columns};
  }
  void solve(LinearWorkspace& workspace, std::vector<double>& found, bool refine) const {
    found.resize(x.size());
    workspace.solve(view(b), {found.data(), Scalar::kDouble, Place::kHost, rows, columns}, {refine});
  }
  [[nodiscard]] double error_of(std::span<const double> found) const {
    return relative_distance(as_points(found).positions(), as_points(x).positions(), 1);
  }

  std::size_t rows;
  std::size_t columns;
  std::vector<Index> offsets{0};
  std::vector<Index> indices;
  std::vector<double> values;
  std::vector<double> x;
  std::vector<double> b;
};

Check linear_check(std::string name, Solver solver, bool refine, std::size_t columns) {
  const auto error = [=](const Execution& execution) {
    const LinearCase problem(examples::lumpy_torus(200), columns);
    LinearWorkspace workspace(problem.system(solver), execution);
    std::vector<double> found;
    problem.solve(workspace, found, refine);
    return problem.error_of(found);
  };
  return solving({std::move(name), refine ? 1e-11 : 1e-4, error, false});
}

/// The sum of each value times its gradient is −Σ x·A·x, if x is its own adjoint.
double value_gradient_error(const Execution& execution) {
  const LinearCase problem(examples::lumpy_torus(200), 35);
  std::vector<double> gradient(problem.values.size());
  LinearWorkspace(problem.system(Solver::kCholesky), execution)
      .value_gradient(problem.view(problem.x), problem.view(problem.x), gradient);
  return std::abs(1 + std::inner_product(gradient.begin(), gradient.end(), problem.values.begin(), 0.0) /
                          std::inner_product(problem.x.begin(), problem.x.end(), problem.b.begin(), 0.0));
}

/// A frame is three right-hand sides.
Timer time_cholesky(const Mesh& mesh, const BenchSettings& /*settings*/) {
  return [=, system = LinearCase(mesh, 0).system(Solver::kCholesky)](const Trial& trial) {
    const std::size_t frames = trial.frames.value_or(trial.execution.backend == Backend::kReference ? 2 : 64);
    const LinearCase problem(mesh, 3 * frames);
    LinearWorkspace workspace(system, trial.execution);
    std::vector<double> found;
    problem.solve(workspace, found, false);
    std::ranges::fill(found, 0);
    return Timing{.frames = frames,
                  .seconds = fastest(trial.repeats, [&] { problem.solve(workspace, found, false); }),
                  .error = problem.error_of(found)};
  };
}

/// By the control points.
Timer time_lattice_gradient(const Mesh& mesh, const BenchSettings& /*settings*/) {
  return [=](const Trial& trial) {
    const bool reference = trial.execution.backend == Backend::kReference;
    const LatticeCase problem(mesh, 8, trial.frames.value_or(reference ? 1 : 16));
    LatticeWorkspace workspace(trial.execution);
    std::vector<Animation> found;
    Timing timing{.frames = problem.finals.frame_count(),
                  .seconds = fastest(trial.repeats, [&] { found = problem.gradients(workspace, false); })};
    if (reference) return timing;
    LatticeWorkspace plain(kReference);
    timing.error =
        share_apart(found[1].frame(0), LatticeCase(mesh, 8, 1).gradients(plain, false)[1].frame(0));
    return timing;
  };
}

/// With the solve that it starts with, for as many iterations as the other jobs have.
Timer time_transfer_gradient(const Mesh& mesh, const BenchSettings& settings) {
  const Transfer transfer(mesh, mesh, correspond(mesh, mesh),
                          {.rigidity = 1,
                           .iterations = settings.iterations,
                           .local_iterations = settings.local_iterations,
                           .tolerance = 0});
  return [=](const Trial& trial) {
    const bool reference = trial.execution.backend == Backend::kReference;
    TransferWorkspace workspace(transfer, trial.execution);
    const std::size_t frames =
        trial.frames.value_or(reference ? 1 : std::min<std::size_t>(workspace.chunk_frames(), 128));
    const Animation poses = examples::wobble(mesh, frames);
    const Animation cotangent = cotangent_for(mesh.positions, frames);
    Animation found(mesh.vertex_count(), frames);
    Timing timing{.frames = frames, .seconds = fastest(trial.repeats, [&] {
                                      workspace.gradient(poses.view(), {}, {cotangent.view(), found.view()});
                                    })};
    if (reference) return timing;
    Animation expected(mesh.vertex_count(), 1);
    TransferWorkspace(transfer, kReference)
        .gradient(poses.view().slice(frames - 1), {}, {cotangent.view().slice(frames - 1), expected.view()});
    timing.error = share_apart(found.frame(frames - 1), expected.frame(0));
    return timing;
  };
}

}  // namespace

std::vector<Check> gradient_checks(Form form) {
  const std::size_t columns = form == Form::kShort ? 2 : 50;
  const auto lattice = [](const Execution& execution) {
    LatticeWorkspace workspace(execution);
    return LatticeCase(examples::lumpy_torus(300), 5, 2).gradients(workspace);
  };
  return {solving(gradient_check("a transfer's gradients",
                                 [form](const Execution& e) { return transfer_gradients(e, form); })),
          solving(against_reference("chained frames, and a handle that lets go", 1e-4, 4,
                                    [form](const Execution& e) { return chained(e, form); })),
          gradient_check("a lattice's gradients", lattice),
          linear_check("Cholesky of a given matrix", Solver::kCholesky, false, columns),
          linear_check("CG, refined to double", Solver::kCg, true, 2),
          {"the gradient by a matrix's values", 1e-10, value_gradient_error, false}};
}

std::vector<BenchJob> gradient_jobs() {
  return {{.name = "transfer-gradient",
           .prepare = time_transfer_gradient,
           .tolerance = kGradientAgreement,
           .solves = true},
          {.name = "lattice-gradient", .prepare = time_lattice_gradient},
          {.name = "cholesky", .prepare = time_cholesky, .solves = true}};
}

}  // namespace pliant::checks
