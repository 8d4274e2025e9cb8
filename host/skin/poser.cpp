#include "skin/poser.hpp"

#include <algorithm>
#include <cmath>

#include "cpu/threads.hpp"
#include "interrupt.hpp"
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
    : mesh_(std::move(mesh)), scaling_(mesh_.rest), device_(device), engine_(device.skin_engine()) {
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

std::vector<Affine> Poser::solve(kernels::SkinEngine& engine, std::span<const Vec3> points,
                                 std::span<const Vec3> centroids) const {
  const std::size_t bones = mesh_.joints.size();
  std::vector<Affine> poses(centroids.size() * bones);
  engine.load(points, centroids.size());
  for (const Stage& stage : stages_) engine.fit_poses(stage.tables, stage.sweeps, poses);
  for (std::size_t i = 0; i < poses.size(); ++i) {
    auto& [turn, translation] = poses[i];
    translation = centroids[i / bones] + scaling_.size * translation - turn * scaling_.centre;
  }
  return poses;
}

void Poser::pose(const Frames& frames, Verifier* verifier,
                 const std::function<void(std::size_t, std::span<const Affine>)>& take) {
  const std::size_t bones = mesh_.joints.size();
  // Whole vectors of frames, where the memory allows.
  std::size_t chunk = device_.chunk_frames(frames.vertices * sizeof(Vec3));
  if (chunk > 16) chunk -= chunk % 16;
  Animation points(frames.vertices);
  for (std::size_t first = 0; first < frames.count; first += chunk) {
    check_interrupt();
    points.resize(std::min(chunk, frames.count - first));
    std::vector<Vec3> centroids(points.frame_count());
    kernels::cpu::in_parallel(centroids.size(), [&](std::size_t f) {
      frames.read(first + f, points.frame(f));
      centroids[f] = scaling_.normalize(points.frame(f));
    });
    const std::vector<Affine> poses = solve(*engine_, points.positions(), centroids);
    const auto poses_of = [&](std::size_t f) { return std::span(poses).subspan(f * bones, bones); };
    if (verifier != nullptr) {
      for (const std::size_t f : verifier->pass(centroids.size())) {
        verify(*verifier, f, points.frame(f), centroids[f], poses_of(f));
      }
    }
    for (std::size_t f = 0; f < centroids.size(); ++f) take(first + f, poses_of(f));
  }
}

void Poser::verify(Verifier& verifier, std::size_t frame, std::span<const Vec3> points, const Vec3& centroid,
                   std::span<const Affine> found) const {
  const std::vector<Affine> expected =
      solve(*Device(Device::on_reference()).skin_engine(), points, {&centroid, 1});
  verifier.compare(frame, frame_of(mesh_.posed(found)), frame_of(mesh_.posed(expected)),
                   {"the bones", scaling_.size});
}

}  // namespace pliant::skinning
