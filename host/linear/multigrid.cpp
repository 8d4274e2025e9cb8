#include "linear/multigrid.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "linear/ordering.hpp"
#include "linear/sparse_builder.hpp"

namespace pliant {
namespace {

using kernels::SparseMatrix;

constexpr Index kCoarsestSize = 4096;
constexpr double kStrongCoupling = 0.08;

/// Which aggregate each unknown joins, as a matrix of ones. An aggregate is an unknown with its strongly
/// coupled neighbours; those left over join the aggregate they are most strongly coupled to.
SparseMatrix aggregate(const SparseMatrix& a, const std::vector<double>& diagonal, double threshold) {
  const auto strength = [&](Index row, Index k) {
    return -a.values[k] / std::sqrt(diagonal[row] * diagonal[a.columns[k]]);
  };
  std::vector<Index> seeded(a.row_count(), kNoIndex);
  Index count = 0;
  std::vector<Index> members;
  for (Index row = 0; row < a.row_count(); ++row) {
    members.assign(1, row);
    for (Index k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      if (strength(row, k) >= threshold) members.push_back(a.columns[k]);
    }
    if (members.size() == 1 ||
        std::any_of(members.begin(), members.end(), [&](Index m) { return seeded[m] != kNoIndex; })) {
      continue;
    }
    for (const Index member : members) seeded[member] = count;
    ++count;
  }

  SparseMatrix tentative;
  for (Index row = 0; row < a.row_count(); ++row) {
    std::pair best{0.0, seeded[row]};
    for (Index k = a.offsets[row]; seeded[row] == kNoIndex && k < a.offsets[row + 1]; ++k) {
      if (seeded[a.columns[k]] != kNoIndex && strength(row, k) > best.first) {
        best = {strength(row, k), seeded[a.columns[k]]};
      }
    }
    tentative.columns.push_back(best.second == kNoIndex ? count++ : best.second);
    tentative.offsets.push_back(row + 1);
  }
  tentative.values.assign(a.row_count(), 1);
  tentative.column_count = count;
  return tentative;
}

/// The damped Jacobi step 4 / (3·ρ·D), with the largest eigenvalue ρ of D⁻¹·A from a power iteration.
std::vector<double> jacobi_step(const SparseMatrix& a, const std::vector<double>& diagonal) {
  std::minstd_rand random;  // NOLINT(cert-msc*): plans must repeat.
  std::vector<double> x(a.row_count());
  std::vector<double> y(a.row_count());
  for (std::size_t i = 0; i < x.size(); ++i) {
    x[i] = (static_cast<double>(random() % 2001) - 1000.5) / std::sqrt(diagonal[i]);
  }
  double radius = 1;
  for (int iteration = 0; iteration < 30; ++iteration) {
    double before = 0;
    double after = 0;
    for (Index row = 0; row < a.row_count(); ++row) {
      double sum = 0;
      for (Index k = a.offsets[row]; k < a.offsets[row + 1]; ++k) sum += a.values[k] * x[a.columns[k]];
      y[row] = sum / diagonal[row];
      before += diagonal[row] * x[row] * x[row];
      after += diagonal[row] * y[row] * y[row];
    }
    radius = std::sqrt(after / before);
    x.swap(y);
  }
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = 4 / (3 * std::max(radius, 1.0) * diagonal[i]);
  return x;
}

/// A matrix with `a`'s pattern, and the entries `entry(row, column, value)`.
template <class Entry>
SparseMatrix transformed(SparseMatrix a, Entry entry) {
  for (Index row = 0; row < a.row_count(); ++row) {
    for (Index k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      a.values[k] = entry(row, a.columns[k], a.values[k]);
    }
  }
  return a;
}

}  // namespace

Multigrid make_multigrid(const SparseMatrix& matrix) {
  Multigrid multigrid;
  SparseMatrix coarse;
  double threshold = kStrongCoupling;
  for (const SparseMatrix* a = &matrix;; a = &coarse, threshold /= 2) {
    const std::vector<double> diagonal = diagonal_of(*a);
    const std::vector<double> w = jacobi_step(*a, diagonal);
    const SparseMatrix smoother =
        transformed(*a, [&](Index i, Index j, double v) { return (i == j ? 1 : 0) - w[i] * v; });
    const SparseMatrix prolong = multiply(smoother, aggregate(*a, diagonal, threshold));
    multigrid.levels.push_back(
        {transformed(*a, [&](Index i, Index j, double v) { return ((i == j ? 2 : 0) - w[i] * v) * w[j]; }),
         multiply(smoother, prolong)});
    const Index fine_size = a->row_count();
    coarse = multiply(transpose(prolong), multiply(*a, prolong));
    // Many tiny pieces stop coarsening early, but then they are cheap to factor.
    if (coarse.row_count() <= kCoarsestSize || coarse.row_count() > fine_size / 4 * 3) break;
  }

  // Smoothing can make the prolongation's columns dependent on a tiny piece.
  coarse = transformed(std::move(coarse),
                       [](Index i, Index j, double v) { return i == j ? v * (1 + 1e-12) + 1e-30 : v; });
  const std::vector<Index> order = elimination_order(coarse);
  multigrid.coarsest = permuted(coarse, order);
  SparseMatrix reorder;
  reorder.column_count = coarse.row_count();
  reorder.columns = order;
  reorder.values.assign(order.size(), 1);
  for (Index i = 0; i < order.size(); ++i) reorder.offsets.push_back(i + 1);
  SparseMatrix& last = multigrid.levels.back().prolong;
  last = multiply(last, transpose(reorder));
  return multigrid;
}

}  // namespace pliant
