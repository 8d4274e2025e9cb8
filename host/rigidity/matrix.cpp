#include "rigidity/matrix.hpp"

#include <algorithm>
#include <numeric>

#include "linear/stack_tables.hpp"
#include "mesh/bounds.hpp"
#include "mesh/triangle.hpp"

namespace pliant::rigidity {
namespace {

/// The upper triangle, with zeros.
kernels::SparseMatrix pattern_of(const Graph& graph) {
  kernels::SparseMatrix matrix;
  matrix.column_count = graph.size();
  matrix.offsets.reserve(graph.offsets.size());
  std::vector<Index>& columns = matrix.columns;
  columns.resize(graph.neighbours.size() / 2 + graph.size() + 1);
  for (Index row = 0, end = 0; row < graph.size(); ++row) {
    columns[end++] = row;
    for (const Index other : graph.around(row)) end += (columns[end] = other) > row ? 1 : 0;
    std::sort(columns.begin() + matrix.offsets.back() + 1, columns.begin() + end);
    matrix.offsets.push_back(end);
  }
  columns.pop_back();
  matrix.values.resize(columns.size());
  return matrix;
}

/// What `TargetTables::stack` calls an element's input.
double weight_of(const kernels::Elements& elements, std::size_t e) {
  if (elements.is_solid()) return elements.rigidity[e];
  const std::size_t triangles = elements.triangle_count();
  return e < triangles ? elements.animation[e] + elements.rigidity[e] : elements.links[e - triangles].weight;
}

/// Calls `visit(element, row, column, value)` with what a weight of 1 adds to the upper triangle.
template <class Visit>
void for_each_term(const kernels::TargetTables& tables, const Visit& visit) {
  const kernels::Elements& elements = tables.elements;
  // Each of `slopes` is the gradient of a node's hat function, or that turned by a right angle.
  const auto add = [&]<std::size_t kCount>(std::size_t e, const std::array<Index, kCount>& nodes,
                                           const std::array<Vec3, kCount>& slopes, double size) {
    for (std::size_t i = 0; i < kCount; ++i) {
      for (std::size_t j = i; j < kCount; ++j) {
        const auto [row, column] = std::minmax(nodes[i], nodes[j]);
        if (column >= tables.free_count) continue;
        visit(e, row, column, (i != j && row == column ? 2 : 1) * size * dot(slopes[i], slopes[j]));
      }
    }
  };
  for (std::size_t e = 0; e < elements.triangle_count(); ++e) {
    const auto [a, b, c] = corners_of(elements.positions, elements.joints[e].nodes);
    add(e, elements.joints[e].nodes, {c - b, a - c, b - a}, 1 / (2 * norm(cross(b - a, c - a))));
  }
  for (std::size_t e = elements.triangle_count(); e < elements.size(); ++e) {
    const auto [nodes, tangents, g11, g12, g22] = elements.rest(e);
    add(e, nodes, {{{-g11, -g12 - g22, 0}, {g11, g12, 0}, {0, g22, 0}}}, 1);
  }
  for (std::size_t e = 0; e < elements.solids.size(); ++e) {
    const auto [nodes, slopes, volume] = elements.solid(e);
    add(e, nodes, {-(slopes.x + slopes.y + slopes.z), slopes.x, slopes.y, slopes.z}, volume);
  }
}

WeightRange weight_range(const kernels::Elements& elements) {
  WeightRange weights{Bounds::kFar, 0};
  for (std::size_t e = 0; e < elements.count() - elements.links.size(); ++e) {
    weights = {std::min(weights.least, weight_of(elements, e)),
               std::max(weights.most, weight_of(elements, e))};
  }
  return weights;
}

}  // namespace

kernels::SparseMatrix assemble(const kernels::TargetTables& tables) {
  const kernels::Elements& elements = tables.elements;
  const Index size = tables.free_count;
  kernels::SparseMatrix matrix = pattern_of(
      elements.is_solid()
          ? graph_of<4>(size, elements.count(), [&](std::size_t e) { return elements.solids[e]; })
          : graph_of<3>(size, elements.count(), [&](std::size_t e) { return elements.joints[e].nodes; }));
  for_each_term(tables, [&](std::size_t e, Index row, Index column, double value) {
    const std::span<const Index> columns = matrix.columns_of(row);
    const auto place = row == column ? 0 : std::ranges::lower_bound(columns, column) - columns.begin();
    matrix.values[matrix.offsets[row] + place] += weight_of(elements, e) * value;
  });
  return matrix;
}

void factor(Plan& plan, Solver asked) {
  constexpr Index kHugeNodes = 500'000;
  kernels::TargetTables& tables = plan.target;
  const bool huge = tables.node_count > kHugeNodes;
  tables.system = {};
  if (huge) kernels::cpu::return_free_memory();
  const WeightRange weights = weight_range(tables.elements);
  if (tables.elements.is_solid()) plan.contrast = weights.most / weights.least;
  System system = make_system(assemble(tables), {asked, weights, tables.node_count});
  if (huge) kernels::cpu::return_free_memory();
  tables.system = std::move(system.tables);
  plan.solver = std::move(system.solver);
}

kernels::StackTables stack_of(const kernels::TargetTables& tables) {
  std::vector<StackTerm> terms;
  for_each_term(tables, [&](std::size_t e, Index row, Index column, double value) {
    terms.push_back({row, column, static_cast<Index>(e), 0, value});
  });
  return stack_tables(tables.system.factor, terms, static_cast<Index>(tables.elements.count()));
}

}  // namespace pliant::rigidity
