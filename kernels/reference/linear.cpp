#include "reference/linear.hpp"

#include <algorithm>

namespace pliant::kernels::reference {
namespace {

/// Over the rows of `a`.
double inner(const Vector& a, const Vector& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += a[i].dot(b[i]);
  return sum;
}

}  // namespace

Eigen::Vector3d row_product(const SparseMatrix& matrix, Index row, const Vector& x) {
  Eigen::Vector3d sum = Eigen::Vector3d::Zero();
  for (Index k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
    sum += matrix.values[k] * x[matrix.columns[k]];
  }
  return sum;
}

Linear::Linear(const LinearTables& tables) : tables_(tables) {
  for (const Index rows : tables.vector_rows) vectors_.emplace_back(rows, Eigen::Vector3d::Zero());
}

void Linear::substitute(Index vector) {
  Vector& x = vectors_[vector];
  const SparseMatrix& upper = tables_.factor.upper;
  for (Index j = 0; j < upper.row_count(); ++j) {
    for (Index k = upper.offsets[j]; k < upper.offsets[j + 1]; ++k) {
      x[upper.columns[k]] -= upper.values[k] * x[j];
    }
    x[j] /= tables_.factor.diagonal[j];
  }
  for (Index j = upper.row_count(); j-- > 0;) x[j] -= row_product(upper, j, x);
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
