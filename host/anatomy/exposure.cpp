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

/// A piece is a solid, as an eyeball is, if it is smaller than this share of what is looked at, and has at
/// least this `roundness`, which is about half a sphere's.
constexpr double kLargestSolid = 0.25;
constexpr double kSolidRoundness = 0.05;

/// Spread over a half sphere by the golden angle.
Vec3 axis_of(std::size_t index, std::size_t count) {
  const double z = (static_cast<double>(index) + 0.5) / static_cast<double>(count);
  const double angle = static_cast<double>(index) * std::numbers::pi * (3 - std::sqrt(5.0)) + 0.3;
  return {std::sqrt(1 - z * z) * std::cos(angle), std::sqrt(1 - z * z) * std::sin(angle), z};
}

enum Shade : std::uint8_t { kByAny = 1, kByOwn = 2 };

/// The surface as it is seen along one axis, in units of the grid's cells.
class View {
 public:
  View(const Surface& surface, std::span<const Index> receivers, const Bounds& focus, const Vec3& axis)
      : surface_(surface), rows_(static_cast<int>(2 * std::sqrt(static_cast<double>(receivers.size()))) + 1) {
    const Vec3 across = normalized(cross(axis, {0.8, 0.6, 0}));
    const Mat3 frame = (rows_ / focus.diagonal()) * Mat3{across, cross(axis, across), axis};
    points_.reserve(surface.positions.size());
    for (const Vec3& p : surface.positions) {
      points_.push_back(frame * (p - focus.centre()) + 0.5 * rows_ * Vec3{1, 1, 0});
    }

    const auto centre_of = [&](Index t) { return corners_of(points_, surface.triangles[t]).centre(); };
    std::vector<Index> cells(receivers.size());
    first_.resize(static_cast<std::size_t>(rows_) * rows_ + 2);
    for (std::size_t k = 0; k < cells.size(); ++k) {
      const Vec3 centre = centre_of(receivers[k]);
      cells[k] = line_of(centre.y) * rows_ + line_of(centre.x);
      ++first_[cells[k] + 2];
    }
    std::partial_sum(first_.begin(), first_.end(), first_.begin());
    centres_.resize(cells.size());
    for (std::size_t k = 0; k < cells.size(); ++k) {
      const Index t = receivers[k];
      const auto [a, b, c] = corners_of(points_, surface.triangles[t]);
      centres_[first_[cells[k] + 1]++] = {centre_of(t), t, cross(b - a, c - a).z > 0 ? 1.0F : -1.0F};
    }
  }

  /// For each triangle, what lies before its front.
  [[nodiscard]] std::vector<std::uint8_t> shades(std::span<const char> solid) const {
    std::vector<Index> pieces(centres_.size());
    for (std::size_t k = 0; k < pieces.size(); ++k) {
      pieces[k] = surface_.piece_of_triangle(centres_[k].triangle);
    }
    std::vector<std::uint8_t> sorted(centres_.size());
    for (Index t = 0; t < surface_.triangles.size(); ++t) {
      cast(t, solid[surface_.piece_of_triangle(t)] != 0, pieces, sorted.data());
    }
    std::vector<std::uint8_t> found(surface_.triangles.size());
    for (std::size_t k = 0; k < sorted.size(); ++k) found[centres_[k].triangle] = sorted[k];
    return found;
  }

 private:
  struct Centre {
    Vec3 place;
    Index triangle = 0;
    /// The end of the axis that its front faces.
    float facing = 1;
  };

  [[nodiscard]] Index line_of(double x) const {
    return static_cast<Index>(static_cast<int>(std::clamp(x, 0.0, rows_ - 1.0)));
  }

  /// Whether a centre is covered is anyone's guess, so the loop has no branch.
  void cast(Index t, bool solid, std::span<const Index> pieces, std::uint8_t* __restrict found) const {
    // A sheet that is drawn on both sides does not hide itself.
    constexpr double kTouching = 1e-4;
    const auto [a, b, c] = corners_of(points_, surface_.triangles[t]);
    const Vec3 u = b - a;
    const Vec3 v = c - a;
    const double scale = 1 / (u.x * v.y - u.y * v.x);
    const Index left = line_of(std::min(a.x, std::min(b.x, c.x)));
    const Index right = line_of(std::max(a.x, std::max(b.x, c.x)));
    const Index top = line_of(std::max(a.y, std::max(b.y, c.y)));
    const Index piece = surface_.piece_of_triangle(t);
    for (Index y = line_of(std::min(a.y, std::min(b.y, c.y))); y <= top; ++y) {
      const Index end = first_[y * rows_ + right + 1];
      for (Index k = first_[y * rows_ + left]; k < end; ++k) {
        const Vec3 p = centres_[k].place - a;
        const double s = scale * (p.x * v.y - p.y * v.x);
        const double r = scale * (u.x * p.y - u.y * p.x);
        const double ahead = centres_[k].facing * (s * u.z + r * v.z - p.z) - kTouching;
        const int is_hidden = std::min(std::min(s, r), std::min(1 - s - r, ahead)) >= 0 ? 1 : 0;
        found[k] |=
            static_cast<std::uint8_t>(is_hidden * (solid || pieces[k] == piece ? kByAny | kByOwn : kByAny));
      }
    }
  }

  const Surface& surface_;
  int rows_;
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

Exposure measure_exposure(const Surface& surface, const Bounds& focus, bool solids, Look look) {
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
  std::vector<Vec3> axes(static_cast<std::size_t>(look));
  std::vector<std::vector<std::uint8_t>> shades(axes.size());
  kernels::cpu::in_parallel(axes.size(), [&](std::size_t a) {
    axes[a] = axis_of(a, axes.size());
    shades[a] = View(surface, receivers, seen, axes[a]).shades(solid);
  });

  for (const Index t : receivers) {
    const Vec3 normal = surface.corners(t).normal();
    Vec3 light;
    for (std::size_t a = 0; a < axes.size(); ++a) {
      light += std::abs(dot(normal, axes[a])) *
               Vec3{1, (shades[a][t] & kByOwn) == 0 ? 1.0 : 0, shades[a][t] == 0 ? 1.0 : 0};
    }
    exposure.own[t] = light.y / light.x;
    exposure.all[t] = light.z / light.x;
  }
  return {smoothed(surface, exposure.own), smoothed(surface, exposure.all)};
}

}  // namespace pliant::anatomy
