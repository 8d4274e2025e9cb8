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
  return graph_of<3>(count, triangles.size() + model.links.size(), [&](std::size_t t) {
    return rows_of(t < triangles.size() ? triangles[t] : model.links[t - triangles.size()].rest.nodes,
                   row_of);
  });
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
