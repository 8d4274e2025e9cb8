// Looks at the surface along a few dozen axes, from both ends. For each, the triangles' centres are sorted
// into a grid, and each triangle is tested against the centres that it covers. That is exact, so it needs no
// bias.

#include "anatomy/exposure.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "cpu/threads.hpp"
#include "mesh/regions.hpp"

namespace pliant::anatomy {
namespace {

constexpr std::size_t kAxes = 32;
/// A piece is a solid, as an eyeball is, if it is smaller than this share of what is looked at, and has at
/// least this `roundness`, which is about half a sphere's.
constexpr double kLargestSolid = 0.25;
constexpr double kSolidRoundness = 0.05;

/// Spread over a half sphere by the golden angle.
Vec3 axis_of(std::size_t index) {
  const double z = (static_cast<double>(index) + 0.5) / kAxes;
  const double angle = static_cast<double>(index) * std::numbers::pi * (3 - std::sqrt(5.0)) + 0.3;
  return {std::sqrt(1 - z * z) * std::cos(angle), std::sqrt(1 - z * z) * std::sin(angle), z};
}

enum Shade : std::uint8_t { kByAny = 1, kByOwn = 2 };

/// The surface as it is seen along one axis, in units of the grid's cells.
class View {
 public:
  View(const Surface& surface, std::span<const Index> receivers, const Bounds& focus, const Vec3& axis)
      : surface_(surface), side_(static_cast<int>(2 * std::sqrt(static_cast<double>(receivers.size()))) + 1) {
    const Vec3 across = normalized(cross(axis, {0.8, 0.6, 0}));
    const Mat3 frame = (side_ / focus.diagonal()) * Mat3{across, cross(axis, across), axis};
    for (const Vec3& p : surface.positions) {
      points_.push_back(frame * (p - focus.centre()) + 0.5 * side_ * Vec3{1, 1, 0});
    }

    first_.resize(static_cast<std::size_t>(side_) * side_ + 2);
    std::vector<Centre> unsorted;
    unsorted.reserve(receivers.size());
    for (const Index t : receivers) {
      const Corners corners = corners_of(points_, surface.triangles[t]);
      unsorted.push_back(
          {corners.centre(), corners.area_vector().z > 0 ? 1.0 : -1.0, t, surface.piece_of_triangle(t)});
      ++first_[cell_of(unsorted.back().place) + 2];
    }
    std::partial_sum(first_.begin(), first_.end(), first_.begin());
    centres_.resize(unsorted.size());
    for (const Centre& centre : unsorted) centres_[first_[cell_of(centre.place) + 1]++] = centre;
  }

  /// For each triangle, what lies before its front.
  [[nodiscard]] std::vector<std::uint8_t> shades(std::span<const char> solid) const {
    std::vector<std::uint8_t> found(surface_.triangles.size());
    for (Index t = 0; t < surface_.triangles.size(); ++t) {
      cast(t, solid[surface_.piece_of_triangle(t)] != 0, found);
    }
    return found;
  }

 private:
  struct Centre {
    Vec3 place;
    /// The end of the axis that its front faces.
    double facing = 1;
    Index triangle = 0;
    Index piece = 0;
  };

  [[nodiscard]] std::size_t line_of(double x) const {
    return static_cast<std::size_t>(std::clamp(x, 0.0, side_ - 1.0));
  }
  [[nodiscard]] std::size_t cell_of(const Vec3& p) const { return line_of(p.y) * side_ + line_of(p.x); }

  void cast(Index t, bool solid, std::vector<std::uint8_t>& found) const {
    const auto [a, b, c] = corners_of(points_, surface_.triangles[t]);
    const Vec3 u = b - a;
    const Vec3 v = c - a;
    const double scale = 1 / (u.x * v.y - u.y * v.x);
    const auto [left, right] = std::minmax({a.x, b.x, c.x});
    const auto [low, high] = std::minmax({a.y, b.y, c.y});
    const Index piece = surface_.piece_of_triangle(t);
    for (std::size_t y = line_of(low); y <= line_of(high); ++y) {
      for (Index k = first_[y * side_ + line_of(left)]; k < first_[y * side_ + line_of(right) + 1]; ++k) {
        const Centre& centre = centres_[k];
        const Vec3 p = centre.place - a;
        const double s = scale * (p.x * v.y - p.y * v.x);
        const double r = scale * (u.x * p.y - u.y * p.x);
        // A sheet that is drawn on both sides does not hide itself.
        constexpr double kTouching = 1e-4;
        if (std::min({s, r, 1 - s - r}) >= 0 && centre.facing * (s * u.z + r * v.z - p.z) > kTouching) {
          found[centre.triangle] |= solid || centre.piece == piece ? kByAny | kByOwn : kByAny;
        }
      }
    }
  }

  const Surface& surface_;
  int side_;
  std::vector<Vec3> points_;
  std::vector<Index> first_;
  std::vector<Centre> centres_;
};

/// Evens out the noise of so few directions.
std::vector<double> smoothed(const Surface& surface, const std::vector<double>& values) {
  std::vector<double> result(values.size());
  for (Index t = 0; t < values.size(); ++t) {
    result[t] = 0.4 * values[t];
    for (const Index n : surface.neighbours[t]) result[t] += 0.2 * values[n == kNoIndex ? t : n];
  }
  return result;
}

}  // namespace

Exposure measure_exposure(const Surface& surface, const Bounds& focus, bool solids) {
  std::vector<Index> receivers;
  Bounds seen;
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    const Corners corners = surface.corners(t);
    if (!focus.contains(corners.centre())) continue;
    receivers.push_back(t);
    seen.add(std::array{corners.a, corners.b, corners.c});
  }
  Exposure exposure{std::vector(surface.triangles.size(), 1.0), std::vector(surface.triangles.size(), 1.0)};
  if (receivers.empty()) return exposure;
  std::vector<char> solid;
  for (const std::vector<Index>& piece : pieces_of(surface)) {
    const bool small = bounds_of(surface, piece).diagonal() < kLargestSolid * seen.diagonal();
    solid.push_back(solids && small && std::abs(roundness(surface, piece)) > kSolidRoundness ? 1 : 0);
  }
  std::array<std::vector<std::uint8_t>, kAxes> shades;
  kernels::cpu::in_parallel(
      kAxes, [&](std::size_t a) { shades[a] = View(surface, receivers, seen, axis_of(a)).shades(solid); });

  std::array<Vec3, kAxes> axes;
  for (std::size_t a = 0; a < kAxes; ++a) axes[a] = axis_of(a);
  for (const Index t : receivers) {
    const Vec3 normal = surface.corners(t).normal();
    Vec3 light;
    for (std::size_t a = 0; a < kAxes; ++a) {
      light += std::abs(dot(normal, axes[a])) *
               Vec3{1, (shades[a][t] & kByOwn) == 0 ? 1.0 : 0, shades[a][t] == 0 ? 1.0 : 0};
    }
    exposure.own[t] = light.y / light.x;
    exposure.all[t] = light.z / light.x;
  }
  return {smoothed(surface, exposure.own), smoothed(surface, exposure.all)};
}

}  // namespace pliant::anatomy
