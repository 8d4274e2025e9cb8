#include <numeric>
#include <random>

#include "core/cholesky.hpp"
#include "core/similarity.hpp"
#include "core/sparse_builder.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

TEST(Cholesky, SolvesRandomSystemsInItsOwnOrder) {
  std::mt19937 random(7);
  for (const Index size : {1U, 2U, 31U, 200U, 3000U}) {
    SparseBuilder rows(size);
    for (Index r = 0; r < 2 * size; ++r) {
      rows.add(r % size, 1);
      // The largest fills in, to a front of several panels.
      for (int k = 0; r >= size && k < (size > 1000 ? 2 : 1); ++k) {
        rows.add(static_cast<Index>(random() % size), -0.5);
      }
      rows.end_row();
    }
    const kernels::SparseMatrix root = std::move(rows).finish();
    const kernels::SparseMatrix unordered = multiply(transpose(root), root);
    std::vector<Index> order = elimination_order(unordered);
    const kernels::SparseMatrix a = permuted(unordered, order);
    std::sort(order.begin(), order.end());
    for (Index i = 0; i < size; ++i) ASSERT_EQ(order[i], i);

    std::vector<Vec3> x;
    x.reserve(size);
    for (Index i = 0; i < size; ++i) x.push_back({std::sin(i), std::cos(i), 1});
    std::vector<Vec3> b(size);
    for (Index r = 0; r < size; ++r) {
      for (Index k = a.offsets[r]; k < a.offsets[r + 1]; ++k) b[r] += a.values[k] * x[a.columns[k]];
    }
    solve_in_place(factorize(a), b);
    EXPECT_LT(distance(b, x), 1e-12);
  }
}

TEST(Cholesky, RefusesASingularMatrix) {
  EXPECT_THROW(factorize({2, {0, 2, 4}, {0, 1, 0, 1}, {1, -1, -1, 1}}), SolveError);
  kernels::SparseMatrix ones;
  ones.column_count = 9;
  for (Index k = 0; k < 81; ++k) {
    ones.columns.push_back(k % 9);
    ones.values.push_back(1);
    if (k % 9 == 8) ones.offsets.push_back(k + 1);
  }
  EXPECT_THROW(factorize(ones), SolveError);
}

TEST(Alignment, RecoversAnExactSimilarity) {
  const Mesh from = examples::lumpy_torus(100);
  const Similarity truth{rotation_about({1, 2, -1}, 0.2), 40, {5, -6, 7}};
  const Similarity found =
      fit_alignment(from.positions, mapped(from, truth).positions).value_or(Similarity{});
  EXPECT_LT(distance(mapped(from, found).positions, mapped(from, truth).positions), 1e-10);
}

TEST(Alignment, UnlikeShapesDifferByQuarterTurnsOnly) {
  const Mesh from = examples::lumpy_torus(100);
  const Mesh to = mapped(from, [](const Vec3& p) { return Vec3{p.x + 0.3 * p.y, -2 * p.z, 0.6 * p.y}; });
  EXPECT_EQ(fit_alignment(from.positions, to.positions).value_or(Similarity{}).rotation,
            (Mat3{{1, 0, 0}, {0, 0, -1}, {0, 1, 0}}));
}

TEST(Alignment, PointsOnALineFixNoRotation) {
  const std::vector<Vec3> line{{0, 0, 0}, {1, 1, 1}, {3, 3, 3}};
  EXPECT_FALSE(fit_rotation(line, line));
}

}  // namespace
}  // namespace pliant::test
