#include "reference/solids.hpp"

#include <Eigen/Geometry>
#include <Eigen/SVD>

namespace pliant::kernels::reference {
namespace {

using Eigen::Matrix3d;

/// F = U·Σ·Vᵀ with two rotations, so the least singular value is negative if F is inside out.
struct SignedSvd {
  explicit SignedSvd(const Matrix3d& f) {
    if (!f.allFinite()) return;
    const Eigen::JacobiSVD<Matrix3d> svd(f, Eigen::ComputeFullU | Eigen::ComputeFullV);
    u = svd.matrixU();
    v = svd.matrixV();
    if ((u * v.transpose()).determinant() < 0) u.col(2) *= -1;
    values = (u.transpose() * f * v).diagonal();
  }

  [[nodiscard]] Matrix3d rotation() const { return u * v.transpose(); }

  Matrix3d u = Matrix3d::Identity();
  Matrix3d v = Matrix3d::Identity();
  Eigen::Vector3d values = Eigen::Vector3d::Ones();
};

}  // namespace

Solids::Solids(const Elements& elements) : nodes_(elements.solids), rotations_(nodes_.size()) {
  for (std::size_t e = 0; e < nodes_.size(); ++e) {
    Eigen::Matrix4d corners;
    for (int k = 0; k < 4; ++k) {
      const Vec3& p = elements.positions[nodes_[e][k]];
      corners.col(k) << p.x, p.y, p.z, 1;
    }
    slopes_.emplace_back(corners.inverse().leftCols<3>());
    volumes_.push_back(std::abs(corners.determinant()) / 6);
    rigidity_.push_back(elements.rigidity[e]);
  }
}

void Solids::add_hessian(Index size, DirectSolver::Entries& entries) const {
  for (std::size_t e = 0; e < nodes_.size(); ++e) {
    const Eigen::Matrix4d own = volumes_[e] * rigidity_[e] * slopes_[e] * slopes_[e].transpose();
    for (int k = 0; k < 16; ++k) {
      const Index row = nodes_[e][k / 4];
      const Index column = nodes_[e][k % 4];
      if (row <= column && column < size) entries.emplace_back(row, column, own(k / 4, k % 4));
    }
  }
}

void Solids::start(const Vector& field) {
  if (nodes_.empty()) return;
  Matrix3d turn = Matrix3d::Identity();
  turn.col(0) += kGuideDiagonal * (field[1] - field[0]);
  turn.col(1) += kGuideDiagonal * (field[2] - field[0]);
  turn.col(2) = turn.col(0).cross(turn.col(1));
  rotations_.assign(nodes_.size(), turn);
}

void Solids::fit(const Vector& u) {
  for (std::size_t e = 0; e < nodes_.size(); ++e) {
    rotations_[e] = SignedSvd(Matrix3d::Identity() + change(e, u)).rotation();
  }
}

void Solids::add_forces(const Vector& u, Vector& sums) const {
  for (std::size_t e = 0; e < nodes_.size(); ++e) {
    push(e, rotations_[e] - Matrix3d::Identity() - change(e, u), sums);
  }
}

double Solids::energy(const Vector& u) const {
  double sum = 0;
  for (std::size_t e = 0; e < nodes_.size(); ++e) {
    sum += volumes_[e] * rigidity_[e] * (rotations_[e] - Matrix3d::Identity() - change(e, u)).squaredNorm();
  }
  return sum;
}

void Solids::pull(const Vector& solved, const Vector& adjoint, Vector& sums, Vector* weight_seeds) const {
  for (std::size_t e = 0; e < nodes_.size(); ++e) {
    const Matrix3d f = Matrix3d::Identity() + change(e, solved);
    const Matrix3d g = change(e, adjoint);
    const SignedSvd svd(f);
    const Matrix3d within = svd.u.transpose() * g * svd.v;
    const Matrix3d pair_sums = svd.values.replicate<1, 3>() + svd.values.transpose().replicate<3, 1>();
    const Matrix3d turn = (within - within.transpose()).cwiseQuotient(pair_sums.cwiseMax(1e-9));
    push(e, svd.u * turn * svd.v.transpose() - g, sums);
    if (weight_seeds != nullptr) (*weight_seeds)[2 * e] = {0, g.cwiseProduct(svd.rotation() - f).sum(), 0};
  }
}

Matrix3d Solids::change(std::size_t e, const Vector& u) const {
  Matrix3d sum = Matrix3d::Zero();
  for (int k = 0; k < 4; ++k) sum += u[nodes_[e][k]] * slopes_[e].row(k);
  return sum;
}

void Solids::push(std::size_t e, const Matrix3d& strain, Vector& sums) const {
  for (int k = 0; k < 4; ++k) {
    sums[nodes_[e][k]] += volumes_[e] * rigidity_[e] * strain * slopes_[e].row(k).transpose();
  }
}

}  // namespace pliant::kernels::reference
