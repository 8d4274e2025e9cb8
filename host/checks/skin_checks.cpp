#include <algorithm>
#include <cmath>

#include "checks/bench.hpp"
#include "checks/selftest.hpp"
#include "device/frames.hpp"
#include "examples/shapes.hpp"
#include "pliant/skin.hpp"
#include "skin/fitted_asset.hpp"

namespace pliant::checks {
namespace {

constexpr Execution kReference{.backend = Backend::kReference};
constexpr std::size_t kBones = 12;

Animation played(const Skin& skin, ConstFrameView frames, const Execution& execution) {
  std::vector<Affine> poses(frames.frames * skin.joints.size());
  SkinWorkspace(skin, execution).apply(frames, poses);
  return skin.play(poses);
}

double rms_distance(const Animation& a, const Animation& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.positions().size(); ++i) {
    sum += std::pow(norm(a.positions()[i] - b.positions()[i]), 2);
  }
  return std::sqrt(sum / static_cast<double>(a.positions().size()));
}

/// A tube that two bones bend and twist, with weights that pass smoothly from one to the other.
double hinge_error(const Execution& execution, Form form) {
  const Mesh tube = examples::square_tube();
  Animation frames(tube.vertex_count(), form == Form::kShort ? 3 : 7);
  for (std::size_t f = 0; f < frames.frame_count(); ++f) {
    const auto phase = static_cast<double>(f);
    const Mat3 turn = rotation_about({std::cos(2 * phase), std::sin(2 * phase), 0.3}, 0.9);
    std::ranges::transform(tube.positions, frames.frame(f).begin(), [&](const Vec3& p) {
      const Vec3 pivot{0.5, 0.5, 2};
      const double weight = std::clamp(p.z - 1.5, 0.0, 1.0);
      return (1 - weight) * p + weight * (pivot + turn * (p - pivot));
    });
  }
  const Animation found = played(fit_skin(tube, frames.view(), 2, execution), frames.view(), execution);
  return relative_distance(found.positions(), frames.positions(), diagonal(tube.positions));
}

/// Bones are posed to frames that are handed over in the backend's own memory. The errors that its kernels
/// report are held to those of the keys as they play, and those to the reference's.
double handover_error(const Execution& execution, Form form) {
  const Mesh ring = examples::lumpy_torus(301);
  const Animation frames = examples::wobble(ring, form == Form::kShort ? 3 : 35);
  const Skin skin = fit_skin(ring, frames.view(), 5, kReference);
  const skinning::Armature armature(skinning::asset_of(ring, &skin), skinning::Joints::kLoose);
  const auto open = [&](const Execution& its) -> skinning::Frames::Player {
    return [&frames, device = its.device](std::size_t first, FrameView room) {
      copy_frames(frames.view().slice(first, room.frames), room, device);
    };
  };
  const skinning::Motion motion =
      fit_motion(armature, skinning::Frames::played(frames.frame_count(), ring.vertex_count(), open), {},
                 Device(execution));
  Animation found(ring.vertex_count(), frames.frame_count());
  for (std::size_t f = 0; f < frames.frame_count(); ++f) {
    const std::span keys = std::span(motion.keys).subspan(f * armature.size(), armature.size());
    std::ranges::copy(armature.mesh().posed(armature.to_poses(keys)), found.frame(f).begin());
  }
  const double rms = rms_distance(found, frames);
  const auto points = static_cast<double>(frames.positions().size());
  return (std::abs(std::sqrt(motion.sum_of_squares / points) - rms) +
          std::abs(motion.furthest - relative_distance(found.positions(), frames.positions(), 1)) +
          std::abs(rms - rms_distance(played(skin, frames.view(), kReference), frames))) /
         diagonal(ring.positions);
}

/// A frame is one that a skin is fitted to, and then posed in.
Timer time_fitting(const Mesh& mesh, const BenchSettings& settings) {
  const Animation frames = examples::wobble(mesh, std::min<std::size_t>(settings.frames.value_or(32), 64));
  const std::size_t bones = std::min(kBones, mesh.vertex_count() / 30);
  const auto error_on = [=](const Execution& execution, const Skin& skin) {
    return rms_distance(played(skin, frames.view(), execution), frames) / diagonal(mesh.positions);
  };
  const Execution host{.backend = mesh.vertex_count() > 30'000 ? Backend::kCpu : Backend::kReference};
  return [=, expected = error_on(host, fit_skin(mesh, frames.view(), bones, host))](const Trial& trial) {
    if (trial.execution.backend == Backend::kReference && mesh.vertex_count() > 30'000) return Timing{};
    Skin skin;
    Timing timing{.frames = frames.frame_count(),
                  .seconds = fastest(trial.repeats,
                                     [&] { skin = fit_skin(mesh, frames.view(), bones, trial.execution); })};
    // Backends may settle on different skins, so what is compared is how well they fit.
    if (trial.execution.backend != Backend::kReference) {
      timing.error = std::abs(error_on({.backend = Backend::kCpu}, skin) / expected - 1);
    }
    return timing;
  };
}

Timer time_posing(const Mesh& mesh, const BenchSettings& /*settings*/) {
  const Skin skin = fit_skin(mesh, examples::wobble(mesh, 16).view(), kBones, {.backend = Backend::kCpu});
  return [=](const Trial& trial) {
    const bool reference = trial.execution.backend == Backend::kReference;
    const std::size_t count = trial.frames.value_or(
        reference ? 8 : std::clamp<std::size_t>(8'000'000 / mesh.vertex_count(), 8, 256));
    const Animation frames = examples::wobble(mesh, count);
    const std::size_t bones = skin.joints.size();
    std::vector<Affine> poses(count * bones);
    SkinWorkspace workspace(skin, trial.execution);
    Timing timing{.frames = count,
                  .seconds = fastest(trial.repeats, [&] { workspace.apply(frames.view(), poses); })};
    for (const std::size_t f : spread(count, reference ? 0 : kCheckedFrames)) {
      const Animation found = skin.play(std::span(poses).subspan(f * bones, bones));
      const Animation expected = played(skin, frames.view().slice(f), kReference);
      timing.error =
          std::max(timing.error.value_or(0),
                   relative_distance(found.positions(), expected.positions(), diagonal(mesh.positions)));
    }
    return timing;
  };
}

}  // namespace

std::vector<Check> skin_checks(Form form) {
  const auto posed = [form](const Execution& execution) {
    const Mesh ring = examples::lumpy_torus(301);
    const Animation frames = examples::wobble(ring, form == Form::kShort ? 3 : 35);
    return played(fit_skin(ring, frames.view(), 5, kReference), frames.view(), execution);
  };
  return {
      {"two bones are found again", 2e-3, [form](const Execution& e) { return hinge_error(e, form); }, false},
      {"a skin's own errors", 1e-5, [form](const Execution& e) { return handover_error(e, form); }, false},
      against_reference("a skin's poses", 1e-4, 4, posed)};
}

std::vector<BenchJob> skin_jobs() {
  return {{.name = "skin", .prepare = time_fitting, .tolerance = 1e-3},
          {.name = "bones", .prepare = time_posing}};
}

}  // namespace pliant::checks
