#include <algorithm>
#include <cmath>
#include <memory>

#include "checks/selftest.hpp"
#include "examples/isosurface.hpp"
#include "examples/masks.hpp"
#include "examples/sculpt.hpp"
#include "examples/shapes.hpp"
#include "pliant/arap.hpp"

namespace pliant::checks {
namespace {

constexpr double kAgreement = 1e-4;
constexpr Execution kReference{.backend = Backend::kReference};

/// Two pieces, one of them with a seam, and a vertex in no face.
Mesh untidy(double lumps) {
  Mesh mesh = examples::lumpy_torus(300, lumps);
  for (const double left : {0.0, 0.2}) {
    append(mesh, grid(3, 4, Wrap::kNone, [&](Index i, Index j) {
             return Vec3{1.1 + left + 0.1 * i, 0.1 * j, 0.5 + lumps * 0.02 * j * j};
           }));
  }
  mesh.positions.push_back({0.2, 1.5, 0.1});
  return mesh;
}

struct Inputs {
  Form form;
  Mesh source = untidy(0.1);
  Mesh target = untidy(0.3);
  Correspondence map = correspond(source, target);
  Animation poses = examples::wobble(source, form == Form::kShort ? 3 : 33);
  Animation few = examples::wobble(source, 3);
  Transfer rigid{
      source, target, map, {.rigidity = 0.7, .iterations = form == Form::kShort ? 3 : 6, .tolerance = 0}};
  double size = diagonal(target.positions);
};

Check marker_check() {
  const Mesh source = examples::lumpy_torus(192, 0.1);
  Mesh target = examples::lumpy_torus(768, 0.2);
  std::vector<Marker> markers;
  markers.reserve(12);
  for (Index k = 0; k < 12; ++k) markers.push_back({k % 4 * 2 * 24 + 2 * k, k % 4 * 4 * 48 + 4 * k});
  // Other units and another up axis, and a piece that nothing matches.
  append(target, grid(2, 2, Wrap::kNone, [](Index i, Index j) { return Vec3{1.3 + 0.1 * i, 0.1 * j, 0.9}; }));
  for (Vec3& p : target.positions) p = Vec3{100 * p.x + 5000, -100 * p.z, 100 * p.y};
  const Transfer transfer(source, target, correspond(source, target, markers),
                          {.rigidity = 0.3, .iterations = 3});
  return against_reference("markers, units and a loose piece", kAgreement, diagonal(target.positions),
                           [transfer, poses = examples::wobble(source, 5)](const Execution& e) {
                             return transfer.apply(poses, e);
                           });
}

Check face_check() {
  const examples::Mask mask = examples::open_mask();
  const examples::Mask head = examples::mask_head(1);
  const Transfer transfer(mask.mesh, head.mesh,
                          correspond(mask.mesh, head.mesh, markers_between(mask, head)));
  return against_reference(
      "a mask onto a head with eyes and teeth", kAgreement, diagonal(head.mesh.positions),
      [transfer, poses = expressions_of(mask)](const Execution& e) { return transfer.apply(poses, e); });
}

Check ground_check() {
  const auto stool = [](const Vec3& p) {
    const Vec3 folded{std::abs(p.x), p.y, std::abs(p.z)};
    return std::min(examples::capsule_distance({{0, 1.1, 0}, 0.35}, {{0, 1.1, 0.6}, 0.35}, folded),
                    examples::capsule_distance({{0.3, 1, 0.6}, 0.15}, {{0.4, 0.15, 0.6}, 0.13}, folded));
  };
  const Mesh source = examples::isosurface(stool, {{-0.81, -0.3, -1.22}, {0.8, 1.8, 1.2}}, 0.13);
  Mesh target = source;
  for (Vec3& p : target.positions) p.y = std::max(0.7 * p.y, p.y - 0.24);
  const Transfer transfer(source, target, correspond(source, target), {.ground = true, .contact = true});
  return against_reference("feet on the ground", kAgreement, diagonal(target.positions),
                           [transfer, poses = examples::wobble(source, 3)](const Execution& e) {
                             return transfer.apply(poses, e);
                           });
}

Check arap_check(std::string name, Solver solver, int iterations, double tolerance = 1e-3) {
  const Mesh tube = examples::square_tube();
  RigidityOptions options{
      .iterations = iterations, .local_iterations = 3, .tolerance = tolerance, .solver = solver};
  std::vector<double> painted;
  Handles handles;
  for (Index v = 0; v < tube.vertex_count(); ++v) {
    const Vec3& p = tube.positions[v];
    painted.push_back(0.4 + 0.2 * p.z);
    if (p.z < 0.1 || p.z > 3.9) handles.add_key(v, p);
    if (p.z > 3.9) handles.add_key(v, rotation_about({0.3, 0, 1}, 1) * p, 2);
  }
  options.rigidity = painted;
  options.handles = handles.vertices();
  return against_reference(std::move(name), kAgreement, diagonal(tube.positions),
                           [arap = Arap(tube, options), frames = handles.sample()](const Execution& e) {
                             return arap.apply(frames, e);
                           });
}

double energy_error(const Inputs& in, const Execution& execution) {
  const auto history = [&](const Execution& e) {
    TransferWorkspace workspace(in.rigid, e);
    workspace.record_history(true);
    Animation result(in.target.vertex_count(), in.few.frame_count());
    return workspace.apply(in.few.view(), result.view()).frames.back().history;
  };
  const std::vector<FrameReport::Iteration> expected = history(kReference);
  const std::vector<FrameReport::Iteration> found = history(execution);
  double error = found.size() == expected.size() ? 0 : 1;
  for (std::size_t i = 0; i < std::min(found.size(), expected.size()); ++i) {
    error += std::abs(found[i].energy / expected[i].energy - 1);
  }
  return error;
}

double batch_error(const Inputs& in, Execution execution) {
  execution.triangular_solve = TriangularSolve::kBatched;
  const std::size_t frame = in.poses.frame_count() / 2 + 1;
  Animation alone;
  alone.add_frame(in.poses.frame(frame));
  return relative_distance(in.rigid.apply(alone, execution).frame(0),
                           in.rigid.apply(in.poses, execution).frame(frame), in.size);
}

/// A GPU relaxes a mesh in patches, a few passes at a time, and has kernels for each width of a narrow batch.
Check width_check() {
  const Mesh source = examples::lumpy_torus(450, 0.1);
  const Mesh target = examples::lumpy_torus(450, 0.3);
  const Transfer transfer(source, target, correspond(source, target),
                          {.rigidity = 3.0, .iterations = 2, .local_iterations = 6, .tolerance = 0});
  return against_reference(
      "six passes, in batches of each width", kAgreement, diagonal(target.positions),
      [transfer, source](const Execution& e) {
        Animation last_frames;
        for (const std::size_t frames : {1, 5, 9, 17}) {
          last_frames.add_frame(transfer.apply(examples::wobble(source, frames), e).frame(frames - 1));
        }
        return last_frames;
      });
}

double device_buffer_error(const Inputs& in, const Execution& execution) {
  const DevicePoints poses(in.few.positions(), execution);
  const DevicePoints result(in.few.positions(), execution);
  TransferWorkspace(in.rigid, execution)
      .apply(poses.frames(in.few.vertex_count()), result.frames(in.target.vertex_count()));
  return relative_distance(result.read(), in.rigid.apply(in.few, kReference).positions(), in.size);
}

}  // namespace

std::vector<Check> rigidity_checks(Form form) {
  const bool brief = form == Form::kShort;
  const auto in = std::make_shared<const Inputs>(Inputs{form});
  const Transfer onto_itself(in->source, in->source, correspond(in->source, in->source));
  const Transfer linear(in->source, in->target, in->map);
  return {solving({"a mesh onto itself gives its poses", 1e-5,
                   [=](const Execution& e) {
                     return relative_distance(onto_itself.apply(in->few, e).positions(), in->few.positions(),
                                              in->size);
                   },
                   false}),
          solving(against_reference("transfer", kAgreement, in->size,
                                    [=](const Execution& e) { return linear.apply(in->poses, e); })),
          solving(against_reference("transfer with rigidity", kAgreement, in->size,
                                    [=](const Execution& e) { return in->rigid.apply(in->poses, e); })),
          solving(width_check()),
          solving(marker_check()),
          solving(face_check()),
          solving(ground_check()),
          solving(arap_check("handles and painted rigidity", Solver::kCholesky, brief ? 3 : 20)),
          solving(arap_check("the momentum of a long solve", Solver::kCholesky, brief ? 19 : 24, 0)),
          solving(arap_check("conjugate gradients", Solver::kCg, brief ? 1 : 2)),
          solving({"energy", 1e-3, [=](const Execution& e) { return energy_error(*in, e); }}),
          // cuSPARSE promises the same bits only for the same number of columns, so it is not held to this.
          {"the same bits alone as in a batch", 0, [=](const Execution& e) { return batch_error(*in, e); },
           false},
          solving({"device buffers", kAgreement,
                   [=](const Execution& e) { return device_buffer_error(*in, e); }, true, true})};
}

}  // namespace pliant::checks
