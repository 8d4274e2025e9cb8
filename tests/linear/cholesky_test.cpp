#include "linear/cholesky.hpp"

#include <numeric>
#include <random>

#include "cpu/threads.hpp"
#include "linear/sparse_builder.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

using kernels::SparseMatrix;

/// The Laplacian of a graph, plus `mass` on its diagonal.
SparseMatrix laplacian_of(const Graph& graph, double mass = 0.01) {
  SparseBuilder rows(graph.size());
  for (Index v = 0; v < graph.size(); ++v) {
    for (const Index other : graph.around(v)) rows.add(other, -1);
    rows.add(v, static_cast<double>(graph.around(v).size()) + mass);
    rows.end_row();
  }
  return std::move(rows).finish();
}

Graph graph_with(Index size, const std::vector<Triangle>& triangles) {
  return graph_of<3>(size, triangles.size(), [&](std::size_t t) { return triangles[t]; });
}

/// Squares of `side` vertices a side, in triangles.
Graph square_grids(Index side, Index count = 1) {
  std::vector<Triangle> triangles;
  for (Index v = 0; v < count * side * side; ++v) {
    if (v % side + 1 == side || v / side % side + 1 == side) continue;
    triangles.insert(triangles.end(), {{v, v + 1, v + side + 1}, {v, v + side + 1, v + side}});
  }
  return graph_with(count * side * side, triangles);
}

Graph random_graph(Index size, Index triangles) {
  std::mt19937 random(size);
  std::vector<Triangle> all(triangles);
  for (Triangle& t : all) std::ranges::generate(t, [&] { return static_cast<Index>(random() % size); });
  return graph_with(size, all);
}

Graph fan(Index size) {
  std::vector<Triangle> triangles;
  for (Index v = 1; v + 1 < size; ++v) triangles.push_back({0, v, v + 1});
  return graph_with(size, triangles);
}

SparseMatrix in_own_order(const SparseMatrix& matrix) { return permuted(matrix, elimination_order(matrix)); }

std::vector<Vec3> times(const SparseMatrix& a, std::span<const Vec3> x) {
  std::vector<Vec3> b(a.row_count());
  for (Index r = 0; r < b.size(); ++r) {
    for (Index k = a.offsets[r]; k < a.offsets[r + 1]; ++k) b[r] += a.values[k] * x[a.columns[k]];
  }
  return b;
}

std::vector<Vec3> waves(Index size) {
  std::vector<Vec3> x(size);
  for (Index i = 0; i < size; ++i) x[i] = {std::sin(i), std::cos(i), 1};
  return x;
}

/// L·D·Lᵀ·x.
std::vector<Vec3> times(const kernels::Factor& factor, std::vector<Vec3> x) {
  const auto [upper, diagonal] = by_rows(factor);
  const std::vector<Vec3> above = times(upper, x);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = diagonal[i] * (x[i] + above[i]);
  const std::vector<Vec3> below = times(transpose(upper), x);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] += below[i];
  return x;
}

TEST(Cholesky, SolvesGraphsOfEveryKindInItsOwnOrder) {
  for (const Graph& graph :
       {random_graph(1, 1), random_graph(2, 1), random_graph(31, 20), random_graph(900, 200),
        random_graph(2500, 2500), square_grids(60), square_grids(14, 9), fan(3000)}) {
    std::vector<Index> order = elimination_order(graph);
    const SparseMatrix a = permuted(laplacian_of(graph, 1), order);
    std::ranges::sort(order);
    for (Index i = 0; i < graph.size(); ++i) ASSERT_EQ(order[i], i);

    const std::vector<Vec3> x = waves(graph.size());
    std::vector<Vec3> b = times(a, x);
    EXPECT_LT(distance(times(factorize(a), x), b), 1e-6 * graph.size()) << graph.size();
    solve_in_place(a, b);
    EXPECT_LT(distance(b, x), 1e-12) << graph.size();
  }
}

TEST(Cholesky, FillsInNoMoreThanTheoryAllows) {
  // George (1973) dissects a grid of k × k squares, each a clique, into 31/4·k²·log₂k entries and less.
  EXPECT_LT(Supernodes(in_own_order(laplacian_of(square_grids(128)))).entries, 0.7 * 7.75 * 128 * 128 * 7);
  // A fan needs no fill at all, and its three entries a column are padded to less than twice that.
  EXPECT_LT(Supernodes(in_own_order(laplacian_of(fan(3000)))).entries, 2 * 3 * 3000);
}

TEST(Cholesky, HasTheSameBitsOnAnyThreads) {
  for (const Graph& graph : {square_grids(90), random_graph(2500, 2500)}) {
    std::array<kernels::Factor, 2> factors;
    for (const std::size_t k : {0, 1}) {
      kernels::cpu::Threads(1 + 4 * k).run(
          [&] { factors[k] = factorize(in_own_order(laplacian_of(graph))); });
    }
    EXPECT_TRUE(factors[0].rows == factors[1].rows && factors[0].values == factors[1].values);
  }
}

TEST(Cholesky, GrowsByNewRowsAndKeepsItsEntries) {
  const SparseMatrix whole = in_own_order(laplacian_of(square_grids(20, 2), 0.1));
  for (const Index old : {0U, 390U, 700U, 799U, 800U}) {
    SparseBuilder rows(old);
    for (Index r = 0; r < old; ++r) {
      for (Index k = whole.offsets[r]; k < whole.offsets[r + 1] && whole.columns[k] < old; ++k) {
        rows.add(whole.columns[k], whole.values[k]);
      }
      rows.end_row();
    }
    kernels::Factor factor = factorize(std::move(rows).finish());
    std::vector<double> pivots = by_rows(factor).diagonal;
    extend(factor, whole);
    EXPECT_LT(distance(times(factor, waves(800)), times(whole, waves(800))), 1e-5) << old;
    EXPECT_TRUE(std::equal(pivots.begin(), pivots.end(), by_rows(factor).diagonal.begin()));
  }
}

TEST(Cholesky, NamesTheFirstBadPivot) {
  SparseMatrix matrix = laplacian_of(square_grids(12));
  matrix.values[matrix.offsets[77] + 3] = -1;
  ASSERT_EQ(matrix.columns[matrix.offsets[77] + 3], 77);
  try {
    factorize(matrix);
    FAIL();
  } catch (const BadPivot& bad) {
    EXPECT_EQ(bad.row, 77);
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

}  // namespace
}  // namespace pliant::test
