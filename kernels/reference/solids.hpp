#pragma once

#include <vector>

#include "../rigidity_tables.hpp"
#include "reference/linear.hpp"

namespace pliant::kernels::reference {

/// The tetrahedra of a solve, which minimises Σ volume·r·‖F − R‖². There may be none.
class Solids {
 public:
  explicit Solids(const Elements& elements);

  void paint(std::span<const double> rigidity) { rigidity_.assign(rigidity.begin(), rigidity.end()); }
  /// Adds half the Hessian, among the rows below `size`.
  void add_hessian(Index size, DirectSolver::Entries& entries) const;

  /// Sets every rotation to the guide's, or fits each to its gradient.
  void start(const Vector& field);
  void fit(const Vector& u);
  void add_forces(const Vector& u, Vector& sums) const;
  [[nodiscard]] double energy(const Vector& u) const;
  /// Adds the derivative of the forces at `solved`, along `adjoint`. Fills `kWeightSeeds`, unless that is
  /// null.
  void pull(const Vector& solved, const Vector& adjoint, Vector& sums, Vector* weight_seeds) const;

 private:
  using Slopes = Eigen::Matrix<double, 4, 3>;

  /// δF.
  [[nodiscard]] Eigen::Matrix3d change(std::size_t e, const Vector& u) const;
  void push(std::size_t e, const Eigen::Matrix3d& strain, Vector& sums) const;

  const std::vector<Tetrahedron>& nodes_;
  /// The gradients of each one's four hat functions.
  std::vector<Slopes> slopes_;
  std::vector<double> volumes_;
  std::vector<double> rigidity_;
  std::vector<Eigen::Matrix3d> rotations_;
};

}  // namespace pliant::kernels::reference
