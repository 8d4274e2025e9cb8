#pragma once

#include <Eigen/Core>
#include <vector>

#include "../linear.hpp"

namespace pliant::kernels::reference {

using Vector = std::vector<Eigen::Vector3d>;

/// Row `row` of matrix · x.
Eigen::Vector3d row_product(const SparseMatrix& matrix, Index row, const Vector& x);

/// The linear kernels for a single frame.
class Linear final : public LinearKernels {
 public:
  explicit Linear(const LinearTables& tables);

  void substitute(Index vector) override;
  void multiply(const Product& product) override;
  void cg_redirect(const CgRule& rule) override;
  void cg_descend() override;
  bool cg_may_continue() override { return active_; }

  Vector& vector(Index index) { return vectors_[index]; }

  int iterations = 0;
  bool failed = false;

 private:
  const LinearTables& tables_;
  std::vector<Vector> vectors_;
  double rz_ = 0;
  double goal_ = 0;
  bool active_ = false;
};

}  // namespace pliant::kernels::reference
