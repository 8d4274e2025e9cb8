#include "skin/basis.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <span>

#include "cpu/threads.hpp"

namespace pliant::skinning {
namespace {

using Matrix = Eigen::MatrixXd;
using kernels::cpu::in_parallel;

constexpr Eigen::Index kBand = 4096;

std::size_t band_count(Eigen::Index rows) { return static_cast<std::size_t>((rows + kBand - 1) / kBand); }

/// Calls `work` with each band's first row and its number of rows.
template <class Work>
void for_bands(Eigen::Index rows, const Work& work) {
  in_parallel(band_count(rows), [&](std::size_t band) {
    const Eigen::Index first = static_cast<Eigen::Index>(band) * kBand;
    work(first, std::min(kBand, rows - first));
  });
}

}  // namespace

double furthest(const Eigen::Ref<const Eigen::VectorXd>& column) {
  return std::sqrt(
      Eigen::Matrix3Xd::Map(column.data(), 3, column.size() / 3).colwise().squaredNorm().maxCoeff());
}

Matrix principal_axes(const Matrix& moments) {
  return Eigen::SelfAdjointEigenSolver<Matrix>(moments).eigenvectors().rowwise().reverse();
}

Matrix Basis::coordinates(const Matrix& columns) const {
  std::vector<Matrix> parts(band_count(rows_));
  for_bands(rows_, [&](Eigen::Index first, Eigen::Index count) {
    parts[static_cast<std::size_t>(first / kBand)].noalias() =
        vectors().middleRows(first, count).transpose() * columns.middleRows(first, count);
  });
  for (const Matrix& part : std::span(parts).subspan(1)) parts[0] += part;
  return parts[0];
}

void Basis::expand(const Matrix& coordinates, Eigen::Ref<Eigen::MatrixXf> columns) const {
  for_bands(rows_, [&](Eigen::Index first, Eigen::Index count) {
    const Matrix band = vectors().middleRows(first, count) * coordinates;
    columns.middleRows(first, count) = band.cast<float>();
  });
}

Matrix Basis::project_out(Matrix& columns) const {
  if (size() == 0) return Matrix::Zero(0, columns.cols());
  Matrix found = coordinates(columns);
  for_bands(rows_, [&](Eigen::Index first, Eigen::Index count) {
    columns.middleRows(first, count).noalias() -= vectors().middleRows(first, count) * found;
  });
  return found;
}

void Basis::halve(Matrix& coordinates) {
  const Matrix kept = principal_axes(moments_ + coordinates * coordinates.transpose()).leftCols(size() / 2);
  Eigen::Map<Matrix> all(values_.data(), rows_, size());
  for_bands(rows_, [&](Eigen::Index first, Eigen::Index count) {
    const Matrix band = vectors().middleRows(first, count) * kept;
    all.block(first, 0, count, kept.cols()) = band;
  });
  values_.resize(static_cast<std::size_t>(rows_ * kept.cols()));
  moments_ = kept.transpose() * moments_ * kept;
  coordinates = kept.transpose() * coordinates;
  is_complete_ = false;
}

void Basis::cover(Matrix& columns, double tolerance) {
  const Eigen::VectorXd lengths = columns.colwise().norm();
  Matrix found = project_out(columns);
  Eigen::VectorXd misses(columns.cols());
  const auto for_columns = [&](const auto& work) {
    in_parallel(static_cast<std::size_t>(columns.cols()),
                [&](std::size_t c) { work(static_cast<Eigen::Index>(c)); });
  };
  for_columns([&](Eigen::Index c) { misses[c] = furthest(columns.col(c)); });
  for (Eigen::Index worst = 0; size() < rows_ && misses.maxCoeff(&worst) > tolerance;) {
    if (size() == most_) halve(found);
    Matrix vector = columns.col(worst);
    // Where nearly all of a column has cancelled, rounding has left some of the basis in it.
    if (vector.norm() < 1e-2 * lengths[worst]) project_out(vector);
    const Eigen::VectorXd unit = vector.normalized();
    values_.insert(values_.end(), unit.begin(), unit.end());
    moments_.conservativeResizeLike(Matrix::Zero(size(), size()));
    found.conservativeResizeLike(Matrix::Zero(size(), columns.cols()));
    for_columns([&](Eigen::Index c) {
      // A column that became a vector has nothing left.
      if (misses[c] == 0) return;
      const double share = found(size() - 1, c) = unit.dot(columns.col(c));
      columns.col(c) -= share * unit;
      misses[c] = c == worst ? 0 : furthest(columns.col(c));
    });
  }
  moments_.noalias() += found * found.transpose();
}

}  // namespace pliant::skinning
