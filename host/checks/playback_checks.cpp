#include <algorithm>
#include <cmath>
#include <complex>

#include "checks/bench.hpp"
#include "checks/selftest.hpp"
#include "examples/shapes.hpp"
#include "pliant/playback.hpp"

namespace pliant::checks {
namespace {

using enum Track::Property;
using enum Track::Interpolation;

/// A rotation's numbers.
std::array<double, 4> about(const Vec3& axis, double radians) {
  const Vec3 v = std::sin(radians / 2) * normalized(axis);
  return {v.x, v.y, v.z, std::cos(radians / 2)};
}

/// A clip of a second, with every property and every interpolation.
Clip sway(const Asset& asset, std::size_t keys) {
  Clip clip{"sway", 1};
  const auto add = [&](Index target, Track::Property property, Track::Interpolation interpolation,
                       const auto& value_at) {
    Track& track = clip.tracks.emplace_back(Track{target, property, interpolation});
    for (std::size_t k = 0; k < keys; ++k) {
      track.times.push_back(static_cast<double>(k) / static_cast<double>(keys - 1));
      const std::array<double, 4> value = value_at(5 * track.times.back() + target);
      for (const double share : interpolation == kCubic ? std::vector{0.3, 1.0, -0.2} : std::vector{1.0}) {
        for (std::size_t i = 0; i < Track::width_of(property); ++i) track.values.push_back(share * value[i]);
      }
    }
  };
  for (Index j = 0; j < asset.skeleton.joints.size(); ++j) {
    add(j, kRotation, j % 8 == 5 ? kCubic : kLinear,
        [](double t) { return about({1, std::sin(t), 0.5}, 0.4 * std::cos(t)); });
    if (j % 8 != 0) continue;
    add(j, kTranslation, kCubic,
        [](double t) { return std::array{0.2 * std::sin(t), 0.1, 0.1 * std::cos(t), 0.0}; });
    add(j, kScale, kStep, [](double t) { return std::array{1 + 0.1 * std::sin(t), 1.0, 0.95, 0.0}; });
  }
  for (Index s = 1; s < asset.blendshapes.size(); ++s) {
    add(s, kWeight, kLinear, [](double t) { return std::array{std::sin(t), 0.0, 0.0, 0.0}; });
  }
  return clip;
}

/// A mesh on a branching tree of joints. A vertex has from none to five influences, as its neighbours do.
Asset rigged(const Mesh& mesh, Index joints, Index shapes, std::size_t keys) {
  const auto vertices = static_cast<Index>(mesh.vertex_count());
  Asset asset{
      .mesh = mesh,
      .objects = {{.joint = 1, .end_vertex = vertices, .end_face = static_cast<Index>(mesh.face_count())}},
      .binding = {.starts = {0}}};
  for (Index j = 0; j < joints; ++j) {
    const Index parent = j == 0 ? kNoIndex : j % 4 == 0 ? j / 3 : j - 1;
    asset.skeleton.joints.push_back({"joint", parent, {0.1 * mesh.positions[j * (vertices / joints)]}});
  }
  for (const Affine& world : asset.skeleton.world()) {
    asset.binding.binds.push_back({static_cast<Index>(asset.binding.binds.size()), inverse(world)});
  }
  for (Index v = 0; v < vertices; ++v) {
    const Index count = v / 20 % 6;
    for (Index k = 0; k < count; ++k) {
      const auto first = static_cast<Index>(std::size_t{v} * joints / vertices);
      asset.binding.influences.push_back({(first + k) % joints, 2.0 * (k + 1) / (count * (count + 1))});
    }
    asset.binding.starts.push_back(asset.binding.influences.size());
  }
  for (Index s = 0; s < shapes; ++s) {
    Offsets& points = asset.blendshapes.emplace_back(Blendshape{.name = "shape", .weight = 0.5}).points;
    for (Index v = s; v < vertices; v += s + 2) {
      points.indices.push_back(v);
      points.values.push_back(0.1 * Vec3{std::sin(v), std::cos(v + s), 1});
    }
  }
  asset.clips.push_back(sway(asset, keys));
  return asset;
}

/// They start before the clip, and end after it.
std::vector<double> times_of(std::size_t frames) {
  std::vector<double> times(frames);
  for (std::size_t f = 0; f < frames; ++f) {
    times[f] =
        1.1 * static_cast<double>(f) / static_cast<double>(std::max<std::size_t>(frames, 2) - 1) - 0.05;
  }
  return times;
}

Animation played(const Asset& asset, std::span<const double> times, Scalar scalar,
                 const Execution& execution) {
  PlaybackWorkspace workspace(Playback(asset), execution);
  Animation frames(asset.mesh.vertex_count(), times.size());
  if (scalar == Scalar::kDouble) {
    workspace.apply(0, times, frames.view());
  } else if (execution.backend == Backend::kCuda) {
    const DevicePoints floats(frames.positions().size(), execution);
    workspace.apply(0, times, floats.frames(frames.vertex_count()));
    std::ranges::copy(floats.read(), frames.positions().begin());
  } else {
    std::vector<float> floats(3 * frames.positions().size());
    workspace.apply(0, times, frames_of(floats, frames.vertex_count()));
    std::ranges::copy(widened(floats), frames.positions().begin());
  }
  return frames;
}

/// A tube is twisted about its axis by a joint that each ring follows by its own share w. A linear skin takes
/// the ring's points, as complex numbers, times (1 − w) + w e^(iθ). Dual quaternions keep their length, and
/// turn them by twice the angle of (1 − w) + w e^(iθ/2).
double twist_error(const Execution& execution, double dual_share) {
  constexpr double kAngle = 2.5;
  const Vec3 axis{0.5, 0.5, 0};
  Asset asset{.mesh = examples::square_tube(),
              .skeleton = {{{"base"}, {"tip", 0, {axis}}}},
              .binding = {{{0}, {1, {.translation = -axis}}}, {0}}};
  const auto share_of = [](const Vec3& p) { return std::clamp(p.z / 4, 0.0, 1.0); };
  for (const Vec3& p : asset.mesh.positions) {
    asset.binding.influences.insert(asset.binding.influences.end(), {{0, 1 - share_of(p)}, {1, share_of(p)}});
    asset.binding.starts.push_back(asset.binding.influences.size());
  }
  if (dual_share > 0) asset.binding.dual_shares.assign(asset.mesh.vertex_count(), dual_share);
  const std::array<double, 4> end = about({0, 0, 1}, kAngle);
  asset.clips = {
      {"twist", 1, {}, {{1, kRotation, kLinear, {0, 1}, {0, 0, 0, 1, end[0], end[1], end[2], end[3]}}}}};

  const std::array times{0.0, 0.3, 0.8, 1.0};
  std::vector<Vec3> expected;
  for (const double time : times) {
    for (const Vec3& p : asset.mesh.positions) {
      const auto blend = [w = share_of(p)](double angle) { return (1 - w) + std::polar(w, angle); };
      const std::complex factor = (1 - dual_share) * blend(time * kAngle) +
                                  std::polar(dual_share, 2 * std::arg(blend(time * kAngle / 2)));
      const std::complex turned = factor * std::complex(p.x - axis.x, p.y - axis.y);
      expected.push_back({axis.x + turned.real(), axis.y + turned.imag(), p.z});
    }
  }
  return relative_distance(played(asset, times, Scalar::kDouble, execution).positions(), expected,
                           diagonal(asset.mesh.positions));
}

Timer time_playback(const Mesh& mesh, const BenchSettings& /*settings*/) {
  constexpr Index kJoints = 66;
  const Asset asset = rigged(mesh, std::min(kJoints, static_cast<Index>(mesh.vertex_count())), 0, 31);
  return [asset, playback = Playback(asset)](const Trial& trial) {
    const std::size_t vertices = playback.vertex_count();
    const bool reference = trial.execution.backend == Backend::kReference;
    const std::vector<double> times = times_of(
        trial.frames.value_or(reference ? 8 : std::clamp<std::size_t>(16'000'000 / vertices, 8, 1024)));
    std::vector<float> floats(3 * vertices * times.size());
    const FrameView frames = frames_of(floats, vertices);
    PlaybackWorkspace workspace(playback, trial.execution);
    const Workload workload = playback.workload(1);
    Timing timing{.frames = times.size(),
                  .seconds = fastest(trial.repeats, [&] { workspace.apply(0, times, frames); }),
                  .work = {workload.bytes, workload.operations}};
    if (trial.execution.backend == Backend::kCuda) {
      const DevicePoints resident(frames.points(), trial.execution);
      timing.resident_seconds =
          fastest(trial.repeats, [&] { workspace.apply(0, times, resident.frames(vertices)); });
    }
    for (const std::size_t f : spread(times.size(), reference ? 0 : kCheckedFrames)) {
      const Animation expected =
          played(asset, {&times[f], 1}, Scalar::kDouble, {.backend = Backend::kReference});
      timing.error =
          std::max(timing.error.value_or(0),
                   relative_distance(widened(std::span(floats).subspan(3 * vertices * f, 3 * vertices)),
                                     expected.positions(), diagonal(asset.mesh.positions)));
    }
    return timing;
  };
}

}  // namespace

std::vector<Check> playback_checks(Form form) {
  const auto swaying = [form](Scalar scalar, bool dual) {
    return [=](const Execution& execution) {
      // More joints than a block of a GPU has threads.
      Asset asset = rigged(examples::lumpy_torus(301), form == Form::kShort ? 13 : 131, 3, 5);
      for (std::size_t v = 0; dual && v < asset.mesh.vertex_count(); ++v) {
        asset.binding.dual_shares.push_back(static_cast<double>(v % 3) / 2);
      }
      return played(asset, times_of(form == Form::kShort ? 5 : 23), scalar, execution);
    };
  };
  return {{"a linear skin twists a tube", 1e-12, [](const Execution& e) { return twist_error(e, 0); }, false},
          {"dual quaternions twist a tube", 1e-12, [](const Execution& e) { return twist_error(e, 0.75); },
           false},
          against_reference("a clip in floats", 1e-5, 4, swaying(Scalar::kFloat, false)),
          against_reference("dual quaternions in floats", 1e-5, 4, swaying(Scalar::kFloat, true)),
          against_reference("a clip in doubles", 1e-7, 4, swaying(Scalar::kDouble, true))};
}

std::vector<BenchJob> playback_jobs() { return {{.name = "playback", .prepare = time_playback}}; }

}  // namespace pliant::checks
