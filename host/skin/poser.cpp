#include "skin/poser.hpp"

#include <algorithm>
#include <cmath>

#include "cpu/threads.hpp"
#include "interrupt.hpp"
#include "shared/floats.hpp"
#include "skin/pose_problem.hpp"

namespace pliant::skinning {
namespace {

constexpr int kSweeps = 60;

/// How firmly a joint holds in each stage, against the vertices of the lighter of its bones.
std::vector<double> stiffnesses(Joints joints) {
  return joints == Joints::kLoose ? std::vector{1e-3} : std::vector{0.3, 2.0, 10.0, 50.0};
}

}  // namespace

Poser::Poser(BoundMesh mesh, Joints joints, const Device& device)
    : mesh_(std::move(mesh)),
      scaling_(mesh_.rest),
      device_(device),
      engine_(device.skin_engine()),
      points_(mesh_.rest.size()) {
  const std::size_t bones = mesh_.joints.size();
  // At first each bone is fitted alone, to the vertices that are most its own. That needs no starting pose.
  PoseProblem apart(bones);
  PoseProblem together(bones);
  std::vector<Influence> influences;
  for (Index v = 0; v < mesh_.rest.size(); ++v) {
    influences.assign(mesh_.influences_of(v).begin(), mesh_.influences_of(v).end());
    for (Influence& influence : influences) {
      influence.rest = scaling_(influence.rest);
      const Influence alone{influence.bone, 0, 1, influence.rest};
      apart.add_vertex(v, std::pow(influence.weight, 4), {&alone, 1});
    }
    together.add_vertex(v, 1, influences);
  }
  stages_.push_back({apart.tables(), 2});

  // A bone that holds little follows its parent, and one that holds nothing still joins its neighbours.
  const auto vertices = static_cast<double>(mesh_.rest.size());
  const double least = (joints == Joints::kLoose ? 1e-4 : 1e-2) * vertices;
  const double inertia = (joints == Joints::kLoose ? 1e-9 : 1e-6) * vertices;
  for (const double stiffness : stiffnesses(joints)) {
    PoseProblem jointed = together;
    for (Index b = 0; b < bones; ++b) {
      const auto& [parent, position] = mesh_.joints[b];
      if (parent == kNoIndex) continue;
      const double mass = std::min(together.mass_of(b), together.mass_of(parent));
      jointed.add_joint(b, parent, scaling_(position),
                        stiffness * (mass + least / static_cast<double>(bones)));
      jointed.add_alignment(b, parent, inertia / static_cast<double>(bones));
    }
    stages_.push_back({jointed.tables(), kSweeps});
  }
}

Workload Poser::workload(std::size_t vertices, std::size_t bones, std::size_t frames) {
  const auto points = static_cast<double>(vertices);
  return {.frames = static_cast<double>(frames),
          .operations = 150 * points + 2000.0 * kSweeps * static_cast<double>(bones),
          .bytes = 72 * points,
          .bus_bytes = 12 * points,
          .device_bytes = 400 * points};
}

void Poser::load(const Frames& frames, const Frames::Player& player, std::size_t first,
                 std::span<Vec3> centres) {
  if (player) {
    engine_->generate(frames.vertices, [&](FrameView room) { player(first, room); }, scaling_.size, centres);
    for (Vec3& centre : centres) centre -= frames.origin;
    return;
  }
  points_.resize(centres.size());
  kernels::cpu::in_parallel(centres.size(), [&](std::size_t f) {
    frames.read(first + f, points_.frame(f));
    centres[f] = scaling_.normalize(points_.frame(f));
  });
  engine_->load(points_.positions(), centres.size());
}

std::vector<Affine> Poser::solve(kernels::SkinEngine& engine, std::span<const Vec3> centres) const {
  const std::size_t bones = mesh_.joints.size();
  std::vector<Affine> poses(centres.size() * bones);
  for (const Stage& stage : stages_) engine.fit_poses(stage.tables, stage.sweeps, poses);
  for (std::size_t i = 0; i < poses.size(); ++i) {
    auto& [turn, translation] = poses[i];
    translation = centres[i / bones] + scaling_.size * translation - turn * scaling_.centre;
  }
  return poses;
}

/// Whatever no bone holds goes with one more, which stays at rest.
kernels::SkinTerms Poser::skin_terms() const {
  kernels::SkinTerms skin;
  for (std::size_t v = 0; v < mesh_.rest.size(); ++v) {
    double weight = 1;
    Vec3 arm = scaling_(mesh_.rest[v]);
    for (const Influence& influence : mesh_.influences_of(v)) {
      const Vec3 own = influence.weight * scaling_(influence.rest);
      skin.terms.push_back(
          {influence.bone, static_cast<float>(influence.weight), kernels::fast::narrowed(own)});
      weight -= influence.weight;
      arm -= own;
    }
    if (weight > 1e-9) {
      skin.terms.push_back({static_cast<Index>(mesh_.joints.size()), static_cast<float>(weight),
                            kernels::fast::narrowed(arm)});
    }
    skin.starts.push_back(static_cast<Index>(skin.terms.size()));
  }
  return skin;
}

void Poser::measure(std::span<const Affine> poses, std::span<const Vec3> centres,
                    std::span<kernels::SkinMiss> misses) {
  if (terms_.terms.empty()) terms_ = skin_terms();
  const std::size_t bones = mesh_.joints.size();
  std::vector<Affine> scaled;
  for (std::size_t f = 0; f < centres.size(); ++f) {
    for (std::size_t b = 0; b <= bones; ++b) {
      const Affine pose = b < bones ? poses[f * bones + b] : Affine{};
      scaled.push_back({pose.linear, (pose(scaling_.centre) - centres[f]) / scaling_.size});
    }
  }
  engine_->measure(terms_, scaled, misses);
  const double area = scaling_.size * scaling_.size;
  for (kernels::SkinMiss& miss : misses) miss = {area * miss.sum, area * miss.largest};
}

void Poser::pose(const Frames& frames, Verifier* verifier,
                 const std::function<void(std::size_t, std::span<Affine>)>& take,
                 std::span<kernels::SkinMiss> misses) {
  const std::size_t bones = mesh_.joints.size();
  const Frames::Player player = frames.open ? frames.open(execution()) : nullptr;
  // Whole vectors of frames, where the memory allows.
  std::size_t chunk = device_.chunk_frames(frames.vertices * (player ? 3 * sizeof(float) : sizeof(Vec3)));
  if (chunk > 16) chunk -= chunk % 16;
  for (std::size_t first = 0; first < frames.count; first += chunk) {
    check_interrupt();
    std::vector<Vec3> centres(std::min(chunk, frames.count - first));
    load(frames, player, first, centres);
    std::vector<Affine> poses = solve(*engine_, centres);
    const auto poses_of = [&](std::size_t f) { return std::span(poses).subspan(f * bones, bones); };
    if (verifier != nullptr) {
      for (const std::size_t f : verifier->pass(centres.size())) {
        verifier->compare(f, frame_of(mesh_.posed(poses_of(f))),
                          frame_of(mesh_.posed(expected_poses(frames, first + f, centres[f]))),
                          {"the bones", scaling_.size});
      }
    }
    for (std::size_t f = 0; f < centres.size(); ++f) take(first + f, poses_of(f));
    if (!misses.empty()) measure(poses, centres, misses.subspan(first, centres.size()));
  }
}

std::vector<Affine> Poser::expected_poses(const Frames& frames, std::size_t frame, const Vec3& centre) const {
  std::vector<Vec3> points(frames.vertices);
  frames.read(frame, points);
  for (Vec3& p : points) p = (p - centre) / scaling_.size;
  const std::unique_ptr<kernels::SkinEngine> reference = Device(Device::on_reference()).skin_engine();
  reference->load(points, 1);
  return solve(*reference, {&centre, 1});
}

}  // namespace pliant::skinning
