// Looks at the surface along a few dozen axes, from both ends. For each, the triangles' centres are sorted
// into a grid, and each triangle is tested against the centres that it covers. That is exact, but for
// the rounding of floats.

#include "anatomy/exposure.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "core/parallel.hpp"
#include "mesh/quad.hpp"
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

/// What is the same from every side.
struct Scene {
  const Surface& surface;
  /// The triangles whose centres are looked at, and the box around them.
  std::vector<Index> receivers{};
  Bounds focus{};
  /// For each triangle, its piece; or `kSolid` if that is one.
  std::vector<std::int32_t> casts_as{};

  static constexpr std::int32_t kSolid = -1;
};

/// The surface as it is seen along one axis, in units of the grid's cells.
class View {
 public:
  View(const Scene& scene, const Vec3& axis)
      : scene_(scene),
        rows_(static_cast<int>(2 * std::sqrt(static_cast<double>(scene.receivers.size()))) + 1) {
    const Vec3 across = normalized(cross(axis, {0.8, 0.6, 0}));
    const Mat3 frame = (rows_ / scene.focus.diagonal()) * Mat3{across, cross(axis, across), axis};
    points_.reserve(scene.surface.positions.size());
    for (const Vec3& position : scene.surface.positions) {
      const Vec3 p = frame * (position - scene.focus.centre()) + 0.5 * rows_ * Vec3{1, 1, 0};
      points_.push_back(
          FloatQuad{static_cast<float>(p.x), static_cast<float>(p.y), static_cast<float>(p.z), 0});
    }
    sort_centres();
  }

  /// For each receiver, what lies before its front.
  [[nodiscard]] std::vector<std::uint8_t> shades() && {
    for (Index t = 0; t < scene_.surface.triangles.size(); ++t) cast(t);
    std::vector<std::uint8_t> found(places_.size());
    for (std::size_t k = 0; k < found.size(); ++k) {
      const Centres& four = centres_[places_[k] / 4];
      found[k] = (four.by_any[places_[k] % 4] & kByAny) | (four.by_own[places_[k] % 4] & kByOwn);
    }
    return found;
  }

 private:
  struct Centres {
    FloatQuad x, y, z;
    /// The end of the axis that the front faces.
    FloatQuad facing;
    IntQuad piece;
    IntQuad by_any;
    IntQuad by_own;
  };

  [[nodiscard]] IntQuad cell_of(FloatQuad p) const {
    return __builtin_convertvector(
        smaller(larger(p, FloatQuad{}), FloatQuad{} + static_cast<float>(rows_ - 1)), IntQuad);
  }

  void sort_centres() {
    const std::vector<Index>& receivers = scene_.receivers;
    std::vector<FloatQuad> all(receivers.size());
    places_.resize(all.size());
    first_.resize(static_cast<std::size_t>(rows_) * rows_ + 2);
    for (std::size_t k = 0; k < all.size(); ++k) {
      const auto [i, j, l] = scene_.surface.triangles[receivers[k]];
      const FloatQuad u = points_[j] - points_[i];
      const FloatQuad v = points_[l] - points_[i];
      all[k] = points_[i] + (u + v) * (1.0F / 3);
      const IntQuad cell = cell_of(all[k]);
      all[k][3] = std::copysign(1.0F, u[0] * v[1] - u[1] * v[0]);
      ++first_[(places_[k] = cell[1] * rows_ + cell[0]) + 2];
    }
    std::partial_sum(first_.begin(), first_.end(), first_.begin());
    centres_.resize(all.size() / 4 + 1);
    for (std::size_t k = 0; k < all.size(); ++k) {
      const Index place = places_[k] = first_[places_[k] + 1]++;
      Centres& four = centres_[place / 4];
      four.x[place % 4] = all[k][0];
      four.y[place % 4] = all[k][1];
      four.z[place % 4] = all[k][2];
      four.facing[place % 4] = all[k][3];
      four.piece[place % 4] = scene_.casts_as[receivers[k]];
    }
  }

  /// Whether a centre is covered is anyone's guess, so the loop has no branch.
  void cast(Index t) {
    const auto [i, j, k] = scene_.surface.triangles[t];
    const FloatQuad a = points_[i];
    const FloatQuad u = points_[j] - a;
    const FloatQuad v = points_[k] - a;
    const IntQuad low = cell_of(smaller(a, smaller(points_[j], points_[k])));
    const IntQuad high = cell_of(larger(a, larger(points_[j], points_[k])));
    const float scale = 1 / (u[0] * v[1] - u[1] * v[0]);
    const FloatQuad along_u = scale * v;
    const FloatQuad along_v = scale * u;
    // No triangle hides itself, nor its twin in a sheet that is drawn on both sides, however they are
    // rounded.
    const FloatQuad slopes = along_u * u[2] - along_v * v[2];
    const float touching =
        kRounding * static_cast<float>(rows_) * (1 + std::abs(slopes[0]) + std::abs(slopes[1]));
    const std::int32_t piece = scene_.casts_as[t];
    const IntQuad is_solid = IntQuad{} + piece == Scene::kSolid;
    for (int y = low[1]; y <= high[1]; ++y) {
      const Index* const row = &first_[static_cast<std::size_t>(y) * rows_];
      for (Index at = row[low[0]] / 4, end = (row[high[0] + 1] + 3) / 4; at < end; ++at) {
        Centres& four = centres_[at];
        const FloatQuad x = four.x - a[0];
        const FloatQuad up = four.y - a[1];
        const FloatQuad s = x * along_u[1] - up * along_u[0];
        const FloatQuad r = up * along_v[0] - x * along_v[1];
        const FloatQuad ahead = four.facing * (s * u[2] + r * v[2] - (four.z - a[2]));
        const IntQuad is_hidden = (smaller(smaller(s, r), 1 - s - r) >= 0) & (ahead >= touching);
        four.by_any |= is_hidden;
        four.by_own |= is_hidden & (is_solid | (four.piece == piece));
      }
    }
  }

  /// A few of a float's last bits.
  static constexpr float kRounding = 4e-7F;

  const Scene& scene_;
  int rows_;
  std::vector<FloatQuad> points_;
  /// For each cell, and for each receiver, a place among the centres.
  std::vector<Index> first_;
  std::vector<Index> places_;
  std::vector<Centres> centres_;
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
  Scene scene{surface};
  std::vector<Index>& receivers = scene.receivers;
  Bounds& seen = scene.focus;
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    const Corners corners = surface.corners(t);
    if (!focus.contains(corners.centre())) continue;
    receivers.push_back(t);
    seen.add(std::array{corners.a, corners.b, corners.c});
  }
  Exposure exposure{std::vector(surface.triangles.size(), 1.0), std::vector(surface.triangles.size(), 1.0)};
  if (receivers.empty()) return exposure;
  scene.casts_as.resize(surface.triangles.size());
  for (const std::vector<Index>& piece : pieces_of(surface)) {
    const bool small = bounds_of(surface, piece).diagonal() < kLargestSolid * seen.diagonal();
    const bool is_solid = solids && small && std::abs(roundness(surface, piece)) > kSolidRoundness;
    for (const Index t : piece) {
      scene.casts_as[t] = is_solid ? Scene::kSolid : static_cast<std::int32_t>(surface.piece_of_triangle(t));
    }
  }
  std::vector<Vec3> axes(static_cast<std::size_t>(look));
  std::vector<std::vector<std::uint8_t>> shades(axes.size());
  share_out(axes.size(), [&](std::size_t a) {
    axes[a] = axis_of(a, axes.size());
    shades[a] = View(scene, axes[a]).shades();
  });

  share_each(receivers.size(), [&](Index k) {
    const Vec3 normal = surface.corners(receivers[k]).normal();
    Vec3 light;
    for (std::size_t a = 0; a < axes.size(); ++a) {
      const int shade = shades[a][k];
      light += std::abs(dot(normal, axes[a])) * Vec3{1, 1.0 - (shade & kByOwn) / 2.0, 1.0 - (shade & kByAny)};
    }
    exposure.own[receivers[k]] = light.y / light.x;
    exposure.all[receivers[k]] = light.z / light.x;
  });
  return {smoothed(surface, exposure.own), smoothed(surface, exposure.all)};
}

}  // namespace pliant::anatomy
