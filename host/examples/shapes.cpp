#include "examples/shapes.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "mesh/bounds.hpp"

namespace pliant::examples {

Mesh square_tube() {
  constexpr Index kSide = 6;
  return grid(4 * kSide, 4 * kSide + 1, Wrap::kAround, [](Index column, Index row) {
    Vec3 p{static_cast<double>(column % kSide) / kSide - 0.5, -0.5, static_cast<double>(row) / kSide};
    for (Index turn = 0; turn < column / kSide; ++turn) p = {-p.y, p.x, p.z};
    return p;
  });
}

Mesh lumpy_torus(std::size_t vertices, double lumps) {
  const Index across =
      std::max(3U, static_cast<Index>(std::lround(std::sqrt(static_cast<double>(vertices) / 3))));
  const Index around = std::max(3U, static_cast<Index>(std::lround(static_cast<double>(vertices) / across)));
  return grid(around, across, Wrap::kBoth, [&](Index column, Index row) {
    const double u = 2 * std::numbers::pi * column / around;
    const double v = 2 * std::numbers::pi * row / across;
    const double radius = 0.35 * (1 + lumps * std::sin(3 * u + 1) + lumps / 2 * std::cos(2 * v + 2 * u));
    const double reach = 1 + radius * std::cos(v);
    return Vec3{1.3 * reach * std::cos(u), reach * std::sin(u), radius * std::sin(v)};
  });
}

TetMesh solid_bar(Index across, Index along) {
  const Index side = across + 1;
  TetMesh bar;
  for (Index v = 0; v < side * side * (along + 1); ++v) {
    const std::array cell{v % side, v / side % side, v / side / side};
    bar.points.push_back(Vec3{1.0 * cell[0], 1.0 * cell[1], 1.0 * cell[2]} / across);
    if (cell[0] == across || cell[1] == across || cell[2] == along) continue;
    // One for each way from a cube's first corner to its last.
    std::array steps{Index{1}, side, side * side};
    for (bool more = true; more; more = std::ranges::next_permutation(steps).found) {
      bar.tetrahedra.push_back(
          {v, v + steps[0], v + steps[0] + steps[1], v + steps[0] + steps[1] + steps[2]});
    }
  }
  return bar;
}

Animation wobble(const Mesh& mesh, std::size_t frames) {
  Bounds bounds;
  bounds.add(mesh.positions);
  const double size = bounds.diagonal();
  const auto turn = [](double& a, double& b, double angle) {
    const double cosine = std::cos(angle);
    const double sine = std::sin(angle);
    b = sine * std::exchange(a, cosine * a - sine * b) + cosine * b;
  };
  Animation animation(mesh.vertex_count(), frames);
  for (std::size_t f = 0; f < frames; ++f) {
    const double t = 0.7 * static_cast<double>(f) + 1;
    const Mat3 heading = rotation_about({1, 2, 3}, 0.6 * t);
    const Vec3 travel{0.2 * std::sin(t), 0.1 * std::cos(t), 0.3};
    const double twist = 1.8 * std::sin(t);
    const double bend = 1.2 * std::cos(1.3 * t);
    std::transform(mesh.positions.begin(), mesh.positions.end(), animation.frame(f).begin(),
                   [&](const Vec3& rest) {
                     Vec3 p = (rest - bounds.centre()) / size;
                     const double along = p.x + 0.5 * p.z;
                     turn(p.y, p.z, twist * along);
                     turn(p.x, p.y, bend * along);
                     return bounds.centre() + size * (heading * p + travel);
                   });
  }
  return animation;
}

}  // namespace pliant::examples
