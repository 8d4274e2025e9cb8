#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "examples/isosurface.hpp"
#include "examples/sculpt.hpp"
#include "mesh/merge.hpp"
#include "pliant/pliant.hpp"

// People made of capsules, with y up and facing z, whose poses have closed forms.

namespace pliant::test {

struct Person {
  /// How far the arms hang below the horizontal, in degrees.
  double arms = 0;
  double hips = 0.9;
  double girth = 1;
  double cell = 0.035;

  [[nodiscard]] Vec3 shoulder(double side) const { return {0.17 * side, hips + 0.5, 0}; }
  [[nodiscard]] Vec3 hand(double side) const {
    return shoulder(side) + 0.62 * Vec3{side * std::cos(arms * kDegree), -std::sin(arms * kDegree), 0};
  }
  [[nodiscard]] Vec3 hip(double side) const { return {0.11 * side, hips, 0}; }
  [[nodiscard]] static Vec3 toe(double side) { return {0.17 * side, 0.045, 0.2}; }
  [[nodiscard]] Vec3 nose() const { return {0, hips + 0.72, 0.13}; }

  /// The part of it between two heights, closed at both.
  [[nodiscard]] Mesh mesh(double from = -1, double to = 3) const {
    using examples::Ball;
    std::vector<std::array<Ball, 2>> bones{
        {{{{0, hips + 0.08, 0}, 0.14 * girth}, {{0, hips + 0.43, 0}, 0.14 * girth}}},
        {{{{0, hips + 0.5, 0}, 0.05}, {{0, hips + 0.74, 0}, 0.1}}},
        {{{{0, hips + 0.74, 0}, 0.1}, {nose(), 0.03}}}};
    for (const double side : {-1.0, 1.0}) {
      const Vec3 ankle{0.17 * side, 0.05, 0};
      bones.push_back({{{{0, hips + 0.48, 0}, 0.06}, {shoulder(side), 0.06}}});
      bones.push_back({{{shoulder(side), 0.055 * girth}, {hand(side), 0.04 * girth}}});
      bones.push_back({{{hip(side), 0.07 * girth}, {ankle, 0.05}}});
      bones.push_back({{{ankle, 0.05}, {toe(side), 0.045}}});
    }
    const auto distance = [&](const Vec3& p) {
      double least = 1;
      for (const auto& [a, b] : bones) {
        least = examples::smooth_union(least, examples::capsule_distance(a, b, p), 0.015);
      }
      return std::max({least, from - p.y, p.y - to});
    };
    return examples::isosurface(distance, {{-1.003, -0.107, -0.311}, {1, hips + 1, 0.4}}, cell);
  }

  /// `rest` with the arm on the side of x turned about its shoulder.
  [[nodiscard]] Mesh with_arm_turned(Mesh rest, const Vec3& axis, double degrees) const {
    for (Vec3& p : rest.positions) {
      const double share = p.y < hips + 0.3 ? 0 : std::clamp((p.x - 0.13) / 0.08, 0.0, 1.0);
      p = shoulder(1) + rotation_about(axis, share * degrees * kDegree) * (p - shoulder(1));
    }
    return rest;
  }

  /// A walk along z that bends towards x by `turn` radians a step. Each foot is planted for a step, and then
  /// carried forward; the legs shear to reach them.
  [[nodiscard]] Animation walk(const Mesh& rest, int steps, int frames_a_step, double turn = 0) const {
    constexpr double kStep = 0.45;
    const auto at = [&](double time, const Vec3& p) {
      if (turn == 0) return p + Vec3{0, 0, kStep * time};
      const Vec3 centre{kStep / turn, 0, 0};
      return centre + rotation_about({0, 1, 0}, turn * time) * (p - centre);
    };
    Animation frames;
    for (int f = 0; f <= steps * frames_a_step; ++f) {
      const double time = static_cast<double>(f) / frames_a_step;
      std::vector<Vec3> frame = rest.positions;
      for (Vec3& p : frame) {
        const double phase = std::fmod(time + (p.x > 0 ? 0 : 1), 2.0);
        const double swing = std::max(phase - 1, 0.0);
        const Vec3 foot = at(time - phase + 0.5 + 2 * swing * swing * (3 - 2 * swing), p) +
                          Vec3{0, 0.12 * std::sin(swing * 180 * kDegree), 0};
        const double share = std::clamp((hips - 0.15 - p.y) / (hips - 0.3), 0.0, 1.0);
        p = share * foot + (1 - share) * (at(time, p) - Vec3{0, 0.04, 0});
      }
      frames.add_frame(frame);
    }
    return frames;
  }
};

inline Mesh both(Mesh first, const Mesh& second) {
  append(first, second);
  return first;
}

inline Index vertex_near(const Mesh& mesh, const Vec3& place) {
  return static_cast<Index>(
      std::ranges::min_element(mesh.positions, {}, [&](const Vec3& p) { return norm(p - place); }) -
      mesh.positions.begin());
}

/// The same surface with its vertices in another order.
inline Mesh renumbered(Mesh mesh, std::mt19937& random) {
  std::vector<Index> place(mesh.vertex_count());
  std::iota(place.begin(), place.end(), Index{0});
  std::ranges::shuffle(place, random);
  const std::vector<Vec3> before = mesh.positions;
  for (std::size_t v = 0; v < place.size(); ++v) mesh.positions[place[v]] = before[v];
  for (Index& vertex : mesh.corners) vertex = place[vertex];
  return mesh;
}

}  // namespace pliant::test
