#include "core/similarity.hpp"

#include <Eigen/LU>
#include <Eigen/SVD>
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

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

Eigen::JacobiSVD<Eigen::Matrix3d> svd_of(const Mat3& m) {
  Eigen::Matrix3d matrix;
  matrix << m.x.x, m.x.y, m.x.z, m.y.x, m.y.y, m.y.z, m.z.x, m.z.y, m.z.z;
  return Eigen::JacobiSVD<Eigen::Matrix3d>(matrix, Eigen::ComputeFullU | Eigen::ComputeFullV);
}

Mat3 from_eigen(const Eigen::Matrix3d& m) {
  return {{m(0, 0), m(0, 1), m(0, 2)}, {m(1, 0), m(1, 1), m(1, 2)}, {m(2, 0), m(2, 1), m(2, 2)}};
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

std::span<const Mat3> quarter_turns() {
  static const std::vector<Mat3> turns = [] {
    constexpr std::array<Vec3, 6> kAxes{
        {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {-1, 0, 0}, {0, -1, 0}, {0, 0, -1}}};
    std::vector<Mat3> all;
    for (const Vec3& x : kAxes) {
      for (const Vec3& y : kAxes) {
        if (dot(x, y) == 0) all.push_back({x, y, cross(x, y)});
      }
    }
    return all;
  }();
  return turns;
}

Mat3 principal_axes(const Mat3& moments) {
  const Mat3 axes = from_eigen(svd_of(moments).matrixU().transpose());
  return {axes.z, axes.y, cross(axes.z, axes.y)};
}

std::optional<Mat3> nearest_rotation(const Mat3& m) {
  const Eigen::JacobiSVD<Eigen::Matrix3d> svd = svd_of(m);
  if (svd.info() != Eigen::Success || svd.singularValues()[1] <= 1e-10 * svd.singularValues()[0]) return {};
  Eigen::Matrix3d u = svd.matrixU();
  if (u.determinant() * svd.matrixV().determinant() < 0) u.col(2) *= -1;
  return from_eigen(u * svd.matrixV().transpose());
}

std::optional<Mat3> fit_rotation(std::span<const Vec3> from, std::span<const Vec3> to) {
  return nearest_rotation(covariance(from, to));
}

std::optional<Similarity> fit_alignment(std::span<const Vec3> from, std::span<const Vec3> to, Alignment mode,
                                        bool mirrored) {
  // A reflection is the negative of a rotation.
  const double sign = mirrored ? -1 : 1;
  const Mat3 moments = sign * covariance(from, to);
  const std::optional<Mat3> free = nearest_rotation(moments);
  if (!free) return {};
  const double from_spread = spread(from);
  const double to_spread = spread(to);
  // With both sets scaled to unit spread, the squared misfit is twice this.
  const auto misfit = [&](const Mat3& rotation) {
    return std::max(0.0, 1 - inner(rotation, moments) / (from_spread * to_spread));
  };
  const Mat3 snapped =
      std::ranges::max(quarter_turns(), {}, [&](const Mat3& turn) { return inner(turn, moments); });

  Similarity alignment;
  const bool much_better = misfit(snapped) > 4 * misfit(*free) + 1e-12;
  alignment.rotation =
      sign * (mode == Alignment::kFree || (mode == Alignment::kAuto && much_better) ? *free : snapped);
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
