#include "reference/linear.hpp"

#include <Eigen/SparseCholesky>
#include <algorithm>

#include "pliant/error.hpp"

namespace pliant::kernels::reference {
namespace {

/// Over the rows of `a`.
double inner(const Vector& a, const Vector& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += a[i].dot(b[i]);
  return sum;
}

DirectSolver::Entries entries_of(const SparseMatrix& matrix) {
  DirectSolver::Entries entries;
  for (Index row = 0; row < matrix.row_count(); ++row) {
    for (Index k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      entries.emplace_back(row, matrix.columns[k], matrix.values[k]);
    }
  }
  return entries;
}

}  // namespace

Eigen::Vector3d row_product(const SparseMatrix& matrix, Index row, const Vector& x) {
  Eigen::Vector3d sum = Eigen::Vector3d::Zero();
  for (Index k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
    sum += matrix.values[k] * x[matrix.columns[k]];
  }
  return sum;
}

struct DirectSolver::Ldlt
    : Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>, Eigen::Upper, Eigen::NaturalOrdering<int>> {
  /// `vectorD` would copy them.
  [[nodiscard]] const Eigen::VectorXd& pivots() const { return m_diag; }
};

DirectSolver::DirectSolver(const SparseMatrix& matrix)
    : DirectSolver(matrix.row_count(), entries_of(matrix)) {}

DirectSolver::DirectSolver(Index size, const Entries& entries) {
  if (size == 0) return;
  Eigen::SparseMatrix<double> upper(size, size);
  upper.setFromTriplets(entries.begin(), entries.end());
  auto factor = std::make_shared<Ldlt>();
  if (factor->compute(upper).info() != Eigen::Success) throw SolveError("the system is singular");
  factor_ = std::move(factor);
}

void DirectSolver::solve(Vector& x) const {
  if (!factor_) return;
  Eigen::Map<Eigen::Matrix<double, Eigen::Dynamic, 3, Eigen::RowMajor>> rows(x[0].data(), factor_->rows(), 3);
  rows = Eigen::MatrixXd(factor_->solve(Eigen::MatrixXd(rows)));
}

double DirectSolver::pivot(Index row) const { return factor_->pivots()[row]; }

Linear::Linear(const LinearTables& tables, DirectSolver direct)
    : tables_(tables), direct_(std::move(direct)) {
  for (const Index rows : tables.vector_rows) vectors_.emplace_back(rows, Eigen::Vector3d::Zero());
}

void Linear::multiply(const Product& product) {
  const SparseMatrix& matrix = tables_.matrices[product.matrix];
  Vector& y = vectors_[product.y];
  for (Index row = 0; row < matrix.row_count(); ++row) {
    if (!product.accumulate) y[row].setZero();
    y[row] += row_product(matrix, row, vectors_[product.x]);
  }
}

void Linear::cg_redirect(const CgRule& rule) {
  const Vector& z = vectors_[kPreconditioned];
  Vector& p = vectors_[kDirection];
  const double rz = inner(z, vectors_[kResidual]);
  if (rule.first) {
    std::fill(vectors_[kSolution].begin(), vectors_[kSolution].end(), Eigen::Vector3d::Zero());
    goal_ = std::max(rule.relative * rz, rule.absolute);
    p = z;
  } else {
    for (std::size_t i = 0; i < p.size(); ++i) p[i] = z[i] + (rz / rz_) * p[i];
  }
  rz_ = rz;
  active_ = rz > goal_;
  failed = failed || (active_ && rule.last);
}

void Linear::cg_descend() {
  const Vector& p = vectors_[kDirection];
  const Vector& ap = vectors_[kPreconditioned];
  const double alpha = rz_ / inner(p, ap);
  for (std::size_t i = 0; i < p.size(); ++i) {
    vectors_[kSolution][i] += alpha * p[i];
    vectors_[kResidual][i] -= alpha * ap[i];
  }
  ++iterations;
}

}  // namespace pliant::kernels::reference
