#pragma once

#include <Eigen/SparseCore>
#include <memory>
#include <vector>

#include "../linear.hpp"

namespace pliant::kernels::reference {

using Vector = std::vector<Eigen::Vector3d>;

/// Row `row` of matrix · x.
Eigen::Vector3d row_product(const SparseMatrix& matrix, Index row, const Vector& x);

/// A factor in doubles, which owes nothing to the one in the tables but its order.
class DirectSolver {
 public:
  using Entries = std::vector<Eigen::Triplet<double>>;

  /// Entries in one place add up, and those below the diagonal are not read.
  DirectSolver(Index size, const Entries& entries);
  explicit DirectSolver(const SparseMatrix& matrix);

  /// The vector may be longer than the system.
  void solve(Vector& x) const;
  [[nodiscard]] double pivot(Index row) const;

 private:
  struct Ldlt;
  std::shared_ptr<const Ldlt> factor_;
};

/// The linear kernels for a single frame.
class Linear final : public LinearKernels {
 public:
  Linear(const LinearTables& tables, DirectSolver direct);

  void substitute(Index vector) override { direct_.solve(vectors_[vector]); }
  void multiply(const Product& product) override;
  void cg_redirect(const CgRule& rule) override;
  void cg_descend() override;
  bool cg_may_continue() override { return active_; }

  void replace(DirectSolver direct) { direct_ = std::move(direct); }
  Vector& vector(Index index) { return vectors_[index]; }

  int iterations = 0;
  bool failed = false;

 private:
  const LinearTables& tables_;
  DirectSolver direct_;
  std::vector<Vector> vectors_;
  double rz_ = 0;
  double goal_ = 0;
  bool active_ = false;
};

}  // namespace pliant::kernels::reference
