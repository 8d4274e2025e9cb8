#include "core/similarity.hpp"

#include <Eigen/LU>
#include <Eigen/SVD>
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace pliant {
namespace {

/// Σ (to − its centroid)(from − its centroid)ᵀ, by rows.
Mat3 covariance(std::span<const Vec3> from, std::span<const Vec3> to) {
  const Vec3 from_centre = centroid(from);
  const Vec3 to_centre = centroid(to);
  Mat3 sum{{}, {}, {}};
  for (std::size_t i = 0; i < from.size(); ++i) {
    const Vec3 a = from[i] - from_centre;
    const Vec3 b = to[i] - to_centre;
    sum = sum + outer(b, a);
  }
  return sum;
}

double inner(const Mat3& a, const Mat3& b) { return dot(a.x, b.x) + dot(a.y, b.y) + dot(a.z, b.z); }

double spread(std::span<const Vec3> points) {
  const Mat3 moments = covariance(points, points);
  return std::sqrt(moments.x.x + moments.y.y + moments.z.z);
}

Mat3 nearest_quarter_turns(const Mat3& target) {
  constexpr std::array<Vec3, 6> kAxes{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {-1, 0, 0}, {0, -1, 0}, {0, 0, -1}}};
  Mat3 best;
  for (const Vec3& x : kAxes) {
    for (const Vec3& y : kAxes) {
      const Mat3 candidate{x, y, cross(x, y)};
      if (dot(x, y) == 0 && inner(candidate, target) > inner(best, target)) best = candidate;
    }
  }
  return best;
}

}  // namespace

Mat3 rotation_about(const Vec3& axis, double radians) {
  const Vec3 u = normalized(axis);
  const auto turn = [&](const Vec3& v) {
    return std::cos(radians) * v + std::sin(radians) * cross(u, v) + (1 - std::cos(radians)) * dot(u, v) * u;
  };
  return transpose({turn({1, 0, 0}), turn({0, 1, 0}), turn({0, 0, 1})});
}

Vec3 centroid(std::span<const Vec3> points) {
  if (points.empty()) return {};
  Vec3 sum;
  for (const Vec3& p : points) sum += p - points[0];
  return points[0] + sum / static_cast<double>(points.size());
}

std::optional<Mat3> fit_rotation(std::span<const Vec3> from, std::span<const Vec3> to) {
  const Mat3 c = covariance(from, to);
  Eigen::Matrix3d matrix;
  matrix << c.x.x, c.x.y, c.x.z, c.y.x, c.y.y, c.y.z, c.z.x, c.z.y, c.z.z;
  const Eigen::JacobiSVD<Eigen::Matrix3d> svd(matrix, Eigen::ComputeFullU | Eigen::ComputeFullV);
  if (svd.info() != Eigen::Success || svd.singularValues()[1] <= 1e-10 * svd.singularValues()[0]) return {};
  Eigen::Matrix3d u = svd.matrixU();
  if (u.determinant() * svd.matrixV().determinant() < 0) u.col(2) *= -1;
  const Eigen::Matrix3d r = u * svd.matrixV().transpose();
  return Mat3{{r(0, 0), r(0, 1), r(0, 2)}, {r(1, 0), r(1, 1), r(1, 2)}, {r(2, 0), r(2, 1), r(2, 2)}};
}

std::optional<Similarity> fit_alignment(std::span<const Vec3> from, std::span<const Vec3> to,
                                        Alignment mode) {
  const std::optional<Mat3> free = fit_rotation(from, to);
  if (!free) return {};
  const Mat3 moments = covariance(from, to);
  const double from_spread = spread(from);
  const double to_spread = spread(to);
  // With both sets scaled to unit spread, the squared misfit is twice this.
  const auto misfit = [&](const Mat3& rotation) {
    return std::max(0.0, 1 - inner(rotation, moments) / (from_spread * to_spread));
  };
  const Mat3 snapped = nearest_quarter_turns(moments);

  Similarity alignment;
  const bool much_better = misfit(snapped) > 4 * misfit(*free) + 1e-12;
  alignment.rotation =
      mode == Alignment::kFree || (mode == Alignment::kAuto && much_better) ? *free : snapped;
  alignment.scale = to_spread / from_spread;
  alignment.translation = centroid(to) - alignment(centroid(from));
  return alignment;
}

double relative_misfit(const Similarity& map, std::span<const Vec3> from, std::span<const Vec3> to) {
  double sum = 0;
  for (std::size_t i = 0; i < from.size(); ++i) sum += dot(map(from[i]) - to[i], map(from[i]) - to[i]);
  return std::sqrt(sum) / spread(to);
}

double degrees_between(const Mat3& a, const Mat3& b) {
  return std::acos(std::clamp((inner(a, b) - 1) / 2, -1.0, 1.0)) * 180 / std::numbers::pi;
}

}  // namespace pliant
