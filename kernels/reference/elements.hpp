#pragma once

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <vector>

#include "../rigidity.hpp"
#include "reference/linear.hpp"

// One triangle's gradient, rotation and forces.

namespace pliant::kernels::reference {

using Eigen::Quaterniond;
using Eigen::Vector3d;
using Gradient = Eigen::Matrix<double, 3, 2>;

inline Vector3d to_eigen(const Vec3& v) { return {v.x, v.y, v.z}; }

inline Gradient columns(const Vector3d& a, const Vector3d& b) { return (Gradient() << a, b).finished(); }

inline Gradient tangents(const RestTriangle& t) {
  return columns(to_eigen(t.tangents[0]), to_eigen(t.tangents[1]));
}

/// The inverse of the rest edges, written in the tangents.
inline Eigen::Matrix2d inverse_edges(const RestTriangle& t) {
  return (Eigen::Matrix2d() << t.g11, t.g12, 0, t.g22).finished();
}

inline Gradient surface_gradient(const RestTriangle& t, const Vector& u) {
  return tangents(t) +
         columns(u[t.nodes[1]] - u[t.nodes[0]], u[t.nodes[2]] - u[t.nodes[0]]) * inverse_edges(t);
}

inline Eigen::Matrix3d with_normal(const Gradient& frame) {
  return (Eigen::Matrix3d() << frame, frame.col(0).cross(frame.col(1))).finished();
}

/// The rotation of the polar decomposition, F·(FᵀF)^−½, or none if the triangle has collapsed.
inline Quaterniond polar_rotation(const RestTriangle& t, const Gradient& f) {
  const Eigen::Matrix2d metric = f.transpose() * f;
  const double area = f.col(0).cross(f.col(1)).norm();
  if (!(area > 1e-10)) return Quaterniond::Identity();
  const Eigen::Matrix2d stretch =
      (metric + area * Eigen::Matrix2d::Identity()) / std::sqrt(metric.trace() + 2 * area);
  return Quaterniond(with_normal(f * stretch.inverse()) * with_normal(tangents(t)).transpose()).normalized();
}

/// One relaxation pass for an element, not yet normalised.
inline Eigen::Vector4d blended(const Element& element, const Quaterniond& fitted,
                               const std::vector<Quaterniond>& previous) {
  Eigen::Vector4d sum = element.own_weight * fitted.coeffs();
  for (std::size_t k = 0; k < 3; ++k) {
    const Quaterniond& neighbour = previous[element.neighbours[k]];
    const double sign = std::clamp(neighbour.dot(fitted) / kSignFade, -1.0, 1.0);
    sum += sign * element.neighbour_weights[k] * neighbour.coeffs();
  }
  return sum;
}

inline void add_forces(const RestTriangle& t, const Gradient& stress, Vector& sums) {
  const Gradient forces = stress * inverse_edges(t).transpose();
  sums[t.nodes[0]] -= forces.col(0) + forces.col(1);
  sums[t.nodes[1]] += forces.col(0);
  sums[t.nodes[2]] += forces.col(1);
}

}  // namespace pliant::kernels::reference
