// Two animals on one skeleton plan, as smooth unions of tapered capsules. They face +z, with y up.

#include "examples/quadrupeds.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/point_index.hpp"
#include "examples/isosurface.hpp"
#include "examples/sculpt.hpp"

namespace pliant::examples {
namespace {

/// A bone ends at a joint and starts at its parent. It swings about x by amplitude · sin(time + phase).
struct Bone {
  std::size_t parent;
  double amplitude;
  double phase;
  Ball dog;
  Ball sauropod;
};

constexpr std::size_t kFirstLeg = 8;
constexpr std::size_t kLegBones = 8;

std::vector<Bone> skeleton() {
  std::vector<Bone> bones{{0, 0, 0, {{0, 0.98, -0.48}, 0.17}, {{0, 0.92, -0.42}, 0.33}},           // hips
                          {0, 0.10, 2.6, {{0, 0.97, 0.0}, 0.18}, {{0, 0.93, 0.0}, 0.40}},          // belly
                          {1, 0.18, 3.3, {{0, 0.98, 0.45}, 0.22}, {{0, 0.98, 0.42}, 0.31}},        // chest
                          {2, 0.28, 0.2, {{0, 1.24, 0.68}, 0.12}, {{0, 1.42, 0.92}, 0.13}},        // neck
                          {3, 0.22, 5.4, {{0, 1.42, 0.84}, 0.15}, {{0, 1.98, 1.14}, 0.115}},       // skull
                          {4, 0.14, 4.6, {{0, 1.34, 1.14}, 0.07}, {{0, 1.95, 1.38}, 0.08}},        // muzzle
                          {0, 0.40, 1.0, {{0, 1.12, -0.86}, 0.06}, {{0, 0.88, -1.10}, 0.14}},      // tail
                          {6, 0.50, 0.0, {{0, 1.26, -1.20}, 0.04}, {{0, 0.98, -1.85}, 0.04}},      // its tip
                          {2, 0, 0, {{0.15, 0.88, 0.46}, 0.11}, {{0.24, 0.80, 0.42}, 0.17}},       // shoulder
                          {8, 0.70, 0.0, {{0.17, 0.48, 0.42}, 0.06}, {{0.28, 0.42, 0.40}, 0.12}},  // elbow
                          {9, 0.50, 4.9, {{0.17, 0.09, 0.46}, 0.05}, {{0.28, 0.12, 0.43}, 0.11}},  // wrist
                          {10, 0.30, 4.2, {{0.17, 0.06, 0.58}, 0.06}, {{0.28, 0.09, 0.52}, 0.10}},    // toes
                          {0, 0, 0, {{0.13, 0.88, -0.48}, 0.14}, {{0.25, 0.80, -0.42}, 0.22}},        // thigh
                          {12, 0.62, 2.7, {{0.17, 0.52, -0.40}, 0.07}, {{0.30, 0.43, -0.38}, 0.14}},  // knee
                          {13, 0.45, 1.3, {{0.17, 0.10, -0.58}, 0.05}, {{0.30, 0.13, -0.47}, 0.12}},  // ankle
                          {14, 0.30, 0.6, {{0.17, 0.06, -0.45}, 0.06}, {{0.30, 0.09, -0.36}, 0.10}}};  // toes
  for (std::size_t b = kFirstLeg; b < kFirstLeg + kLegBones; ++b) {
    Bone mirrored = bones[b];
    if (mirrored.parent >= kFirstLeg) mirrored.parent += kLegBones;
    mirrored.phase += 0.7;
    mirrored.dog.position.x *= -1;
    mirrored.sauropod.position.x *= -1;
    bones.push_back(mirrored);
  }
  return bones;
}

/// `features` are further capsules, such as ears and plates, that the other animal does not have.
Mesh sculpt(const std::vector<Bone>& bones, Ball Bone::* animal, std::vector<std::pair<Ball, Ball>> features,
            double cell) {
  Bounds box;
  for (const Bone& bone : bones) {
    features.emplace_back(bones[bone.parent].*animal, bone.*animal);
    box.add(std::array{(bone.*animal).position - Vec3{0.5, 0.5, 0.5},
                       (bone.*animal).position + Vec3{0.5, 0.5, 0.5}});
  }
  const auto distance = [&](const Vec3& p) {
    double nearest = Bounds::kFar;
    for (const auto& [a, b] : features) nearest = smooth_union(nearest, capsule_distance(a, b, p), 0.05);
    return nearest;
  };
  return isosurface(distance, box, cell);
}

Animation gallop(const std::vector<Bone>& bones, const Mesh& dog) {
  constexpr std::size_t kFrames = 24;
  Animation frames(dog.vertex_count(), kFrames);
  for (std::size_t f = 0; f < kFrames; ++f) {
    const double time = 2 * std::numbers::pi * static_cast<double>(f) / kFrames;
    std::vector<Similarity> motion(bones.size(), {.translation = {0, 0.1 + 0.08 * std::sin(time + 4), 0}});
    for (std::size_t b = 1; b < bones.size(); ++b) {
      const Similarity& parent = motion[bones[b].parent];
      const Vec3& pivot = bones[bones[b].parent].dog.position;
      const Mat3 turn =
          parent.rotation * rotation_about({1, 0, 0}, bones[b].amplitude * std::sin(time + bones[b].phase));
      motion[b] = {turn, 1, parent(pivot) - turn * pivot};
    }
    for (std::size_t v = 0; v < dog.vertex_count(); ++v) {
      const Vec3& p = dog.positions[v];
      Vec3 sum;
      double total = 0;
      for (std::size_t b = 0; b < bones.size(); ++b) {
        const double weight = std::exp(-30 * capsule_distance(bones[bones[b].parent].dog, bones[b].dog, p));
        sum += weight * motion[b](p);
        total += weight;
      }
      frames.frame(f)[v] = sum / total;
    }
  }
  return frames;
}

/// Around each joint, the places that are on the skin of both animals.
std::vector<Marker> place_markers(const std::vector<Bone>& bones, const Mesh& dog, const Mesh& sauropod) {
  const PointIndex on_dog(dog.positions);
  const PointIndex on_sauropod(sauropod.positions);
  const auto skin = [](const PointIndex& index, const Ball& joint, const Vec3& direction) {
    const Vec3 place = joint.position + joint.radius * direction;
    const Index vertex = index.nearest(place);
    return norm(index.points()[vertex] - place) < 0.03 ? vertex : kNoIndex;
  };
  std::vector<Marker> markers;
  for (const Bone& bone : bones) {
    for (const Vec3& direction :
         {Vec3{1, 0, 0}, Vec3{-1, 0, 0}, Vec3{0, 1, 0}, Vec3{0, -1, 0}, Vec3{0, 0, 1}, Vec3{0, 0, -1}}) {
      const Marker marker{skin(on_dog, bone.dog, direction), skin(on_sauropod, bone.sauropod, direction)};
      if (marker.source != kNoIndex && marker.target != kNoIndex) markers.push_back(marker);
    }
  }
  return markers;
}

}  // namespace

Quadrupeds make_quadrupeds() {
  const std::vector<Bone> bones = skeleton();
  std::vector<std::pair<Ball, Ball>> ears;
  std::vector<std::pair<Ball, Ball>> spikes;
  for (const double side : {-1.0, 1.0}) {
    ears.push_back({{{0.08 * side, 1.52, 0.79}, 0.05}, {{0.14 * side, 1.70, 0.75}, 0.025}});
    spikes.push_back({{{0.075 * side, 2.05, 1.20}, 0.035}, {{0.075 * side, 2.05, 1.20}, 0.035}});
  }
  for (const auto& [z, y] : {std::pair{-0.85, 1.06}, {-0.6, 1.17}, {-0.3, 1.25}, {0.0, 1.31}, {0.28, 1.29}}) {
    spikes.push_back({{{0, y, z}, 0.07}, {{0, y + 0.15, z - 0.05}, 0.025}});
  }
  Quadrupeds animals;
  animals.dog = sculpt(bones, &Bone::dog, std::move(ears), 0.03);
  animals.sauropod = sculpt(bones, &Bone::sauropod, std::move(spikes), 0.032);
  animals.gallop = gallop(bones, animals.dog);
  animals.markers = place_markers(bones, animals.dog, animals.sauropod);
  return animals;
}

}  // namespace pliant::examples
