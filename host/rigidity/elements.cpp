#include "rigidity/elements.hpp"

#include <algorithm>
#include <numeric>

#include "core/parallel.hpp"
#include "rigidity/gradient.hpp"

namespace pliant::rigidity {
namespace {

Triangle rows_of(const Triangle& nodes, std::span<const Index> row_of) {
  return {row_of[nodes[0]], row_of[nodes[1]], row_of[nodes[2]]};
}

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

/// The solved triangles in the order of their first rows, which makes them as local in memory as the nodes
/// are.
std::vector<Index> element_order(const Model& model, std::span<const Index> row_of, Index node_count) {
  const std::vector<Triangle>& triangles = model.surface.triangles;
  std::vector<Index> first_rows(triangles.size());
  std::vector<Index> next(std::size_t{node_count} + 1);
  for (Index t = 0; t < triangles.size(); ++t) {
    first_rows[t] = std::ranges::min(rows_of(triangles[t], row_of));
    if (first_rows[t] != kNoIndex) ++next[first_rows[t] + 1];
  }
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<Index> order(next.back());
  for (Index t = 0; t < triangles.size(); ++t) {
    if (first_rows[t] != kNoIndex) order[next[first_rows[t]]++] = t;
  }
  return order;
}

void compile_terms(const Model& model, std::span<const Index> triangles, kernels::TargetTables& tables) {
  const kernels::SourceTables& source = model.source;
  const auto add = [&](const kernels::SourceTerm& term) {
    tables.term_sources.push_back(static_cast<Index>(source.faces.size() + tables.other_terms.size()));
    tables.other_terms.push_back(term);
  };
  const auto end_element = [&] {
    tables.term_offsets.push_back(static_cast<Index>(tables.term_sources.size()));
  };
  tables.term_offsets.reserve(triangles.size() + model.links.size() + 1);
  tables.term_sources.reserve(triangles.size());
  for (const Index t : triangles) {
    const auto tangents = [&] { return rest_triangle({}, model.surface.corners(t)).tangents; };
    for (const Match& match : model.matches_of(t)) {
      if (match.vertices == source.faces[match.face]) {
        tables.term_sources.push_back(match.face);
        continue;
      }
      const auto [first, second] = tangents();
      add({match.vertices,
           static_cast<Index>(source.rest.size()) + match.face,
           {model.coefficients(match, first), model.coefficients(match, second)}});
    }
    end_element();
  }
  for (const Link& link : model.links) {
    std::ranges::for_each(link.terms, add);
    end_element();
  }
}

void compile_triangles(const Model& model, std::span<const Index> triangles, std::span<const Index> row_of,
                       kernels::TargetTables& tables) {
  const Surface& surface = model.surface;
  kernels::Elements& elements = tables.elements;
  elements.positions.resize(tables.node_count);
  for (Index node = 0; node < row_of.size(); ++node) {
    if (row_of[node] != kNoIndex) elements.positions[row_of[node]] = surface.positions[node];
  }
  std::vector<Index> element_of(surface.triangles.size(), kNoIndex);
  for (Index e = 0; e < triangles.size(); ++e) element_of[triangles[e]] = e;
  elements.joints.reserve(triangles.size() + model.links.size());
  for (const Index t : triangles) {
    Triangle neighbours = surface.neighbours[t];
    for (Index& n : neighbours) n = element_of[n == kNoIndex ? t : n];
    elements.joints.push_back({rows_of(surface.triangles[t], row_of), neighbours});
    elements.animation.append(model.animation[t]);
    elements.rigidity.append(model.rigidity[t]);
    tables.rigid = tables.rigid || model.rigidity[t] > 0;
  }
}

}  // namespace

Graph coupling(const Model& model, std::span<const Index> row_of, Index count) {
  const std::vector<Triangle>& triangles = model.surface.triangles;
  return graph_of(count, triangles.size() + model.links.size(), [&](std::size_t t) {
    return rows_of(t < triangles.size() ? triangles[t] : model.links[t - triangles.size()].rest.nodes,
                   row_of);
  });
}

kernels::SparseMatrix assemble(const kernels::TargetTables& tables) {
  const kernels::Elements& elements = tables.elements;
  const Index size = tables.free_count;
  kernels::SparseMatrix matrix =
      pattern_of(graph_of(size, elements.size(), [&](std::size_t e) { return elements.joints[e].nodes; }));
  // Each of `slopes` is the gradient of a node's hat function, or that turned by a right angle.
  const auto add = [&](const Triangle& nodes, const std::array<Vec3, 3>& slopes, double weight) {
    for (std::size_t i = 0; i < 3; ++i) {
      if (nodes[i] < size) matrix.values[matrix.offsets[nodes[i]]] += weight * dot(slopes[i], slopes[i]);
      const auto [row, column] = std::minmax(nodes[i], nodes[(i + 1) % 3]);
      if (column >= size) continue;
      const std::span<const Index> columns = matrix.columns_of(row);
      matrix.values[matrix.offsets[row] + (std::ranges::lower_bound(columns, column) - columns.begin())] +=
          (row == column ? 2 : 1) * weight * dot(slopes[i], slopes[(i + 1) % 3]);
    }
  };
  for (std::size_t e = 0; e < elements.triangle_count(); ++e) {
    const auto [a, b, c] = corners_of(elements.positions, elements.joints[e].nodes);
    add(elements.joints[e].nodes, {c - b, a - c, b - a},
        (elements.animation[e] + elements.rigidity[e]) / (2 * norm(cross(b - a, c - a))));
  }
  for (std::size_t e = elements.triangle_count(); e < elements.size(); ++e) {
    const auto [nodes, tangents, g11, g12, g22] = elements.rest(e);
    add(nodes, {{{-g11, -g12 - g22, 0}, {g11, g12, 0}, {0, g22, 0}}}, elements[e].animation);
  }
  return matrix;
}

WeightRange weight_range(const Model& model) {
  WeightRange weights{Bounds::kFar, 0};
  for (Index t = 0; t < model.surface.triangles.size(); ++t) {
    const double weight = model.animation[t] + model.rigidity[t];
    weights = {std::min(weights.least, weight), std::max(weights.most, weight)};
  }
  return weights;
}

double default_rigidity_scale(const Surface& surface) {
  double edges = 0;
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    const auto [a, b, c] = surface.corners(t);
    edges += norm(b - a) + norm(c - b) + norm(a - c);
  }
  return std::max(0.02, 2.5 * edges / (3 * static_cast<double>(surface.triangles.size())));
}

std::vector<Index> compile_elements(const Model& model, std::span<const Index> row_of, double scale,
                                    kernels::TargetTables& tables) {
  std::vector<Index> triangles = element_order(model, row_of, tables.node_count);
  side_by_side([&] { compile_triangles(model, triangles, row_of, tables); },
               [&] { compile_terms(model, triangles, tables); });
  tables.elements.rigidity_scale = scale;
  for (const Link& link : model.links) {
    const auto own = static_cast<Index>(triangles.size());
    triangles.push_back(link.follows);
    tables.elements.joints.push_back({rows_of(link.rest.nodes, row_of), {own, own, own}});
    tables.elements.links.push_back({link.rest, link.weight});
  }
  return triangles;
}

}  // namespace pliant::rigidity
