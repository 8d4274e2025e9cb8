#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <vector>

namespace pliant::skinning {

/// The longest of the vectors of three numbers that a column is made of.
double furthest(const Eigen::Ref<const Eigen::VectorXd>& column);

/// The eigenvectors of a symmetric matrix as columns, that of the largest eigenvalue first.
Eigen::MatrixXd principal_axes(const Eigen::MatrixXd& moments);

/// Orthonormal vectors that span a stream of columns. Products run in bands of rows, which are the same for
/// any number of threads.
class Basis {
 public:
  /// It never has more than `most` vectors. Once it is full, it keeps the half that holds most of the columns
  /// so far, as an incremental SVD does (Brand 2002), so a column costs the same however many came before.
  Basis(Eigen::Index rows, Eigen::Index most) : rows_(rows), most_(most) {}

  [[nodiscard]] Eigen::Index size() const { return std::ssize(values_) / rows_; }
  /// Whether every column so far is still within its tolerance.
  [[nodiscard]] bool is_complete() const { return is_complete_; }

  [[nodiscard]] Eigen::MatrixXd coordinates(const Eigen::MatrixXd& columns) const;
  /// Writes the columns that have these coordinates.
  void expand(const Eigen::MatrixXd& coordinates, Eigen::Ref<Eigen::MatrixXf> columns) const;
  /// Adds vectors until what is left of each column is nowhere longer than `tolerance`.
  void cover(Eigen::MatrixXd& columns, double tolerance);

 private:
  [[nodiscard]] Eigen::Map<const Eigen::MatrixXd> vectors() const { return {values_.data(), rows_, size()}; }
  /// Takes the basis out of the columns, and returns their coordinates.
  Eigen::MatrixXd project_out(Eigen::MatrixXd& columns) const;
  void halve(Eigen::MatrixXd& coordinates);

  Eigen::Index rows_;
  Eigen::Index most_;
  std::vector<double> values_;
  /// The sum of coordinates ⊗ coordinates, over the columns that were covered.
  Eigen::MatrixXd moments_;
  bool is_complete_ = true;
};

}  // namespace pliant::skinning
