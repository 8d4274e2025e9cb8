// Gradients, warm starts, and what else researchers ask of a rigidity solve.

#include <algorithm>
#include <cmath>
#include <map>

#include "checks/bench.hpp"
#include "checks/selftest.hpp"
#include "examples/shapes.hpp"
#include "pliant/joined.hpp"
#include "pliant/lattice.hpp"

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

/// An `Arap`, and some frames for it.
struct HandledCase {
  template <class Shape, class... More>
  HandledCase(const Shape& shape, const std::vector<Vec3>& points, const std::vector<Index>& handles,
              Form form, const More&... more)
      : rest(points),
        weighted(points.size()),
        arap(shape,
             {.handles = handles,
              .iterations = form == Form::kShort ? 2 : 18,
              .local_iterations = 2,
              .tolerance = 0},
             more...),
        positions(handles.size(), form == Form::kShort ? 2 : 5) {
    (rest.insert(rest.end(), more.begin(), more.end()), ...);
    const Animation poses = examples::wobble({.positions = points}, positions.frame_count());
    for (std::size_t i = 0; i < positions.positions().size(); ++i) {
      positions.positions()[i] = poses.frame(i / handles.size())[handles[i % handles.size()]];
    }
  }

  static HandledCase ring(std::size_t vertices, Form form) {
    const Mesh mesh = examples::lumpy_torus(vertices);
    std::vector<Index> handles;
    for (Index v = 0; v < mesh.vertex_count(); v += 7) handles.push_back(v);
    return {mesh, mesh.positions, handles, form};
  }
  static HandledCase volume(Form form) {
    const TetMesh bar = examples::solid_bar(2, 5);
    return {bar,
            bar.points,
            {0, 2, 6, 8, 22, 45, 47, 51, 53},
            form,
            std::vector<Vec3>{{0.3, 0.6, 1.1}, {1.05, 0.2, 2}}};
  }

  [[nodiscard]] Animation frames(const Execution& execution) const {
    return arap.apply(positions, execution);
  }

  /// The frames, and their gradients by the handles and by the rigidity.
  [[nodiscard]] std::vector<Animation> painted(const Execution& execution) const {
    const std::size_t count = positions.frame_count();
    std::vector<double> rigidity(count * weighted);
    for (std::size_t i = 0; i < rigidity.size(); ++i) {
      const std::size_t frame = i / weighted;
      rigidity[i] = 1.5 + std::sin(rest[i % weighted].z + rest[i % weighted].x + static_cast<double>(frame));
    }
    std::vector<Animation> found{Animation(rest.size(), count), positions};
    ArapWorkspace workspace(arap, execution);
    workspace.resume(positions.view(), found[0].view(), {.rigidity = rigidity});
    const Animation cotangent = cotangent_for(rest, count);
    found.push_back(as_points(
        workspace
            .gradient(positions.view(), {cotangent.view(), {}, found[1].view(), true}, {.rigidity = rigidity})
            .rigidity));
    return found;
  }

  std::vector<Vec3> rest;
  /// How many of those have weights.
  std::size_t weighted;
  Arap arap;
  Animation positions;
};

/// How far each plan is from its result alone.
double joined_error(const Execution& execution, Form form) {
  const std::array cases{HandledCase::ring(60, form), HandledCase::volume(form),
                         HandledCase::ring(300, form)};
  const std::vector<Animation> found =
      Araps({cases[0].arap, cases[1].arap, cases[2].arap})
          .apply(std::array{cases[0].positions, cases[1].positions, cases[2].positions}, execution);
  double error = 0;
  for (std::size_t c = 0; c < cases.size(); ++c) {
    error =
        std::max(error, relative_distance(found[c].positions(), cases[c].frames(execution).positions(), 1));
  }
  return error;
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
  // The reference's gradient for the last frame, by the size of the batch.
  return [=, known = std::map<std::size_t, Animation>()](const Trial& trial) mutable {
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
    const auto [entry, is_new] = known.try_emplace(frames, mesh.vertex_count(), 1);
    Animation& expected = entry->second;
    if (is_new) {
      TransferWorkspace(transfer, kReference)
          .gradient(poses.view().slice(frames - 1), {},
                    {cotangent.view().slice(frames - 1), expected.view()});
    }
    timing.error = share_apart(found.frame(frames - 1), expected.frame(0));
    return timing;
  };
}

}  // namespace

std::vector<Check> gradient_checks(Form form) {
  const auto lattice = [](const Execution& execution) {
    LatticeWorkspace workspace(execution);
    return LatticeCase(examples::lumpy_torus(300), 5, 2).gradients(workspace);
  };
  return {
      solving(gradient_check("a transfer's gradients",
                             [form](const Execution& e) { return transfer_gradients(e, form); })),
      solving(against_reference("chained frames and a free handle", 1e-4, 4,
                                [form](const Execution& e) { return chained(e, form); })),
      gradient_check("a lattice's gradients", lattice),
      solving(against_reference("a volume with riders", 1e-4, 3,
                                [form](const Execution& e) { return HandledCase::volume(form).frames(e); })),
      gradient_check("a volume painted by frame",
                     [form](const Execution& e) { return HandledCase::volume(form).painted(e); }),
      gradient_check("a surface painted by frame",
                     [form](const Execution& e) { return HandledCase::ring(100, form).painted(e); }),
      solving({"different meshes in one launch", 0,
               [form](const Execution& e) { return joined_error(e, form); }, false})};
}

std::vector<BenchJob> gradient_jobs() {
  return {{.name = "transfer-gradient",
           .prepare = time_transfer_gradient,
           .tolerance = kGradientAgreement,
           .solves = true},
          {.name = "lattice-gradient", .prepare = time_lattice_gradient}};
}

}  // namespace pliant::checks
