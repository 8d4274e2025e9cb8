// The chain rule through one iteration of rigidity.cpp, backwards, one frame at a time.

#include "reference/adjoint.hpp"

#include <algorithm>
#include <cmath>

namespace pliant::kernels::reference {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector4d;

/// The seed of F, from a torque on its polar rotation R. With F = R·T·S for the rest tangents T, a change
/// turns R by ω, where (tr(P)·I − P)·ω is the sum of R·tₖ × δfₖ, and P = R·T·Fᵀ.
Gradient pull_polar(const RestTriangle& t, const Gradient& f, const Vector3d& torque) {
  if (!(f.col(0).cross(f.col(1)).norm() > 1e-10)) return Gradient::Zero();
  const Gradient turned = polar_rotation(t, f).toRotationMatrix() * tangents(t);
  const Matrix3d p = turned * f.transpose();
  const Vector3d w = (p.trace() * Matrix3d::Identity() - p).inverse() * torque;
  return columns(w.cross(turned.col(0)), w.cross(turned.col(1)));
}

class Adjoint final : public AdjointKernels {
 public:
  Adjoint(const AdjointTables& tables, SolveState solve)
      : tables_(tables), solve_(std::move(solve)), elements_(solve_.elements) {
    for (const Index rows : tables.array_rows) arrays_.emplace_back(rows, Vector3d::Zero());
  }

  void load(PointsIn points, std::size_t /*frames*/, const Mat3& turn, bool positions) override {
    const std::vector<Vec3>& rest = solve_.tables.rest;
    for (std::size_t v = 0; v < rest.size(); ++v) {
      rows(kLoaded)[v] =
          to_eigen(turn * (positions ? points[v] - rest[v] - (points[0] - rest[0]) : points[v]));
    }
  }

  void store(Index array, std::size_t count, const Mat3& turn, PointsOut points) override {
    for (std::size_t v = 0; v < count; ++v) {
      points.set(v, turn * from_eigen(rows(array)[v]));
      solve_.status.finite = solve_.status.finite && is_finite(points[v]);
    }
  }

  void sum_frames(Index array, Index other, std::span<Vec3> sums) override {
    for (std::size_t i = 0; i < sums.size(); ++i) {
      sums[i] += from_eigen(other == kNoIndex ? rows(array)[i] : rows(array)[i].cwiseProduct(rows(other)[i]));
    }
  }

  void multiply(const Product& product) override {
    const SparseMatrix& matrix = tables_.matrices[product.matrix];
    for (Index row = 0; row < matrix.row_count(); ++row) {
      if (!product.accumulate) rows(product.y)[row].setZero();
      rows(product.y)[row] += row_product(matrix, row, rows(product.x));
    }
  }

  void keep(int passes) override {
    rows(kSolved) = solve_.u;
    std::ranges::fill(solve_.u, Vector3d::Zero());
    tape_.assign(static_cast<std::size_t>(passes) + 1, std::vector<Quaterniond>(elements_.size()));
    for (std::size_t t = 0; t < elements_.size(); ++t) {
      tape_[0][t] = polar_rotation(elements_[t].rest, solved(t));
    }
    for (std::size_t pass = 1; pass < tape_.size(); ++pass) {
      for (std::size_t t = 0; t < elements_.size(); ++t) {
        tape_[pass][t] = Quaterniond(blended(elements_[t], tape_[0][t], tape_[pass - 1]).normalized());
      }
    }
  }

  void pull_followers() override {
    for (std::size_t i = 0; i < solve_.tables.followers.size(); ++i) {
      const Follower& follower = solve_.tables.followers[i];
      const Gradient f = surface_gradient(follower.frame, rows(kSolved));
      const Vector3d arm = polar_rotation(follower.frame, f) * to_eigen(follower.offset);
      const Vector3d torque = arm.cross(rows(kRowSeeds)[solve_.tables.node_count + i]);
      set_pull(kFollowerPulls, i,
               pull_polar(follower.frame, f, torque) * inverse_edges(follower.frame).transpose());
    }
  }

  void begin() override {
    size_ = 0;
    for (Index i = 0; i < solve_.tables.free_count; ++i) {
      size_ = std::max(size_, rows(kNodeSeeds)[i].cwiseAbs().maxCoeff());
    }
    if (!(size_ > 1e-300)) size_ = 1;
    for (Vector3d& seed : rows(kNodeSeeds)) seed /= size_;
    solve_.restart();
  }

  void pull(bool weights) override {
    std::vector<Vector4d> seeds(elements_.size());
    for (std::size_t t = 0; t < elements_.size(); ++t) {
      const Gradient turned = tape_.back()[t].toRotationMatrix() * tangents(elements_[t].rest);
      const Gradient change = adjoint(t);
      Quaterniond torque(0, 0, 0, 0);
      torque.vec() =
          elements_[t].rigidity * (turned.col(0).cross(change.col(0)) + turned.col(1).cross(change.col(1)));
      seeds[t] = 2 * (torque * tape_.back()[t]).coeffs();
      if (!weights) continue;
      const Vector3d stiffness(change.cwiseProduct(solve_.goals[t] - solved(t)).sum(),
                               change.cwiseProduct(turned - solved(t)).sum(), 0);
      set_pull(kWeightSeeds, t, columns(stiffness, Vector3d::Zero()));
    }
    std::vector<Vector4d> fitted_seeds(elements_.size(), Vector4d::Zero());
    for (std::size_t pass = tape_.size() - 1; pass > 0; --pass) {
      seeds = pull_pass(pass, seeds, fitted_seeds, weights);
    }

    Vector& forces = solve_.residual;
    std::ranges::copy(rows(kNodeSeeds), forces.begin());
    solve_.solids.pull(rows(kSolved), solve_.u, forces, weights ? &rows(kWeightSeeds) : nullptr);
    for (std::size_t t = 0; t < elements_.size(); ++t) {
      const Element& element = elements_[t];
      const Vector3d torque =
          0.5 * (Quaterniond(Vector4d(seeds[t] + fitted_seeds[t])) * tape_[0][t].conjugate()).vec();
      const Gradient stress =
          pull_polar(element.rest, solved(t), torque) - (element.animation + element.rigidity) * adjoint(t);
      add_forces(element.rest, stress, forces);
    }
  }

  void end() override {
    for (Vector3d& seed : rows(kNodeSeeds)) seed *= size_;
    for (Vector3d& value : solve_.u) value *= size_;
    solve_.restart();
  }

  void pull_normals() override {
    const Vector& field = solve_.field;
    for (std::size_t f = 0; f < solve_.source.faces.size(); ++f) {
      const auto [v, rest1, rest2] = solve_.source.face(f);
      const Vector3d edge1 = to_eigen(rest1) + field[v[1]] - field[v[0]];
      const Vector3d edge2 = to_eigen(rest2) + field[v[2]] - field[v[0]];
      const Vector3d normal = edge1.cross(edge2);
      const Vector3d unit = normal.normalized();
      const Vector3d& seed = rows(kFieldSeeds)[solve_.source.rest.size() + f];
      const Vector3d pull = (seed - 0.5 * unit.dot(seed) * unit) / std::sqrt(normal.norm() + 1e-300);
      set_pull(kFacePulls, f, columns(edge2.cross(pull), pull.cross(edge1)));
    }
  }

 private:
  Vector& rows(Index array) {
    return array == kU        ? solve_.u
           : array == kField  ? solve_.field
           : array == kForces ? solve_.residual
                              : arrays_[array];
  }
  static Vec3 from_eigen(const Vector3d& v) { return {v.x(), v.y(), v.z()}; }

  Gradient solved(std::size_t t) { return surface_gradient(elements_[t].rest, rows(kSolved)); }
  [[nodiscard]] Gradient adjoint(std::size_t t) const {
    return surface_gradient(elements_[t].rest, solve_.u) - tangents(elements_[t].rest);
  }

  void set_pull(Index array, std::size_t item, const Gradient& pull) {
    rows(array)[2 * item] = pull.col(0);
    rows(array)[2 * item + 1] = pull.col(1);
  }

  /// From the seeds of a pass's results to those of the pass before.
  std::vector<Vector4d> pull_pass(std::size_t pass, const std::vector<Vector4d>& seeds,
                                  std::vector<Vector4d>& fitted_seeds, bool weights) {
    std::vector<Vector4d> earlier(elements_.size(), Vector4d::Zero());
    for (std::size_t t = 0; t < elements_.size(); ++t) {
      const Element& element = elements_[t];
      const Vector4d& fitted = tape_[0][t].coeffs();
      const Vector4d& result = tape_[pass][t].coeffs();
      const Vector4d sum =
          (seeds[t] - result.dot(seeds[t]) * result) / blended(element, tape_[0][t], tape_[pass - 1]).norm();
      fitted_seeds[t] += element.own_weight * sum;
      if (weights) rows(kWeightSeeds)[2 * t].z() += sum.dot(fitted);
      for (int k = 0; k < 3; ++k) {
        const Vector4d& neighbour = tape_[pass - 1][element.neighbours[k]].coeffs();
        const double sign = std::clamp(neighbour.dot(fitted) / kSignFade, -1.0, 1.0);
        const double fading =
            std::abs(sign) < 1 ? element.neighbour_weights[k] * sum.dot(neighbour) / kSignFade : 0;
        earlier[element.neighbours[k]] += sign * element.neighbour_weights[k] * sum + fading * fitted;
        fitted_seeds[t] += fading * neighbour;
        if (weights) rows(kWeightSeeds)[2 * t + 1][k] += sign * sum.dot(neighbour);
      }
    }
    return earlier;
  }

  const AdjointTables& tables_;
  SolveState solve_;
  const std::vector<Element>& elements_;
  std::vector<Vector> arrays_;
  /// The fitted rotations, and the results of each pass.
  std::vector<std::vector<Quaterniond>> tape_;
  double size_ = 1;
};

}  // namespace

std::unique_ptr<AdjointKernels> make_adjoint(const AdjointTables& tables, const SolveState& solve) {
  return std::make_unique<Adjoint>(tables, solve);
}

}  // namespace pliant::kernels::reference
