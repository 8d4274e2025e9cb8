#include "rigidity/elements.hpp"

#include <algorithm>

#include "core/bucket_sort.hpp"
#include "core/sparse_builder.hpp"
#include "rigidity/gradient.hpp"

namespace pliant::rigidity {
namespace {

/// Section 2.2 of the paper: a triangle keeps area / (rigidity · scale)² of its own rotation, and shares the
/// rest among its neighbours in proportion to their rigidity.
void weigh_neighbours(const Model& model, Index t, double scale, std::span<const Index> element_of,
                      kernels::Element& element) {
  double total = 0;
  for (std::size_t k = 0; k < 3; ++k) {
    const Index n = model.surface.neighbours[t][k];
    element.neighbours[k] = element_of[n == kNoIndex ? t : n];
    element.neighbour_weights[k] = n == kNoIndex ? 0 : model.rigidity[n];
    total += element.neighbour_weights[k];
  }
  const double length = model.rigidity[t] * scale;
  const double area = model.surface.corners(t).area();
  element.own_weight = total > 0 && length * length > area ? area / (length * length) : 1;
  for (double& weight : element.neighbour_weights) weight *= total > 0 ? (1 - element.own_weight) / total : 0;
}

/// Two rows of a matrix whose square is the system's. `nodes` are rows of u, of which the first `count` are
/// free.
void add_gradient(const kernels::RestTriangle& rest, const Triangle& nodes, double weight, Index count,
                  SparseBuilder& rows) {
  const double root = std::sqrt(weight);
  for (const auto& [second, third] : {std::pair{rest.g11, 0.0}, std::pair{rest.g12, rest.g22}}) {
    const std::array values{-second - third, second, third};
    for (std::size_t k = 0; k < 3; ++k) {
      if (nodes[k] < count) rows.add(nodes[k], root * values[k]);
    }
    rows.end_row();
  }
}

}  // namespace

kernels::SparseMatrix assemble(const kernels::TargetTables& tables) {
  SparseBuilder rows(tables.free_count);
  for (const kernels::Element& element : tables.elements) {
    add_gradient(element.rest, element.rest.nodes, element.animation + element.rigidity, tables.free_count,
                 rows);
  }
  const kernels::SparseMatrix gradient = std::move(rows).finish();
  return multiply(transpose(gradient), gradient);
}

kernels::SparseMatrix assemble(const Model& model, std::span<const Index> row_of, Index count) {
  SparseBuilder rows(count);
  const auto add = [&](const kernels::RestTriangle& rest, double weight) {
    add_gradient(rest, {row_of[rest.nodes[0]], row_of[rest.nodes[1]], row_of[rest.nodes[2]]}, weight, count,
                 rows);
  };
  for (Index t = 0; t < model.surface.triangles.size(); ++t) {
    const Corners corners = model.surface.corners(t);
    add(rest_triangle(model.surface.triangles[t], corners),
        corners.area() * (model.following(t) + model.rigidity[t]));
  }
  for (const Link& link : model.links) add(link.rest, link.weight);
  const kernels::SparseMatrix gradient = std::move(rows).finish();
  return multiply(transpose(gradient), gradient);
}

WeightRange weight_range(const Model& model) {
  WeightRange weights{Bounds::kFar, 0};
  for (Index t = 0; t < model.surface.triangles.size(); ++t) {
    const double weight = model.following(t) + model.rigidity[t];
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
  const Surface& surface = model.surface;
  const auto rows = [&](Index t) {
    const Triangle& nodes = surface.triangles[t];
    return Triangle{row_of[nodes[0]], row_of[nodes[1]], row_of[nodes[2]]};
  };
  // In the order of their first rows, elements are as local in memory as the nodes are.
  std::vector<std::pair<Index, Index>> order;
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    if (model.solved(t)) order.emplace_back(std::min({rows(t)[0], rows(t)[1], rows(t)[2]}), t);
  }
  bucket_sort(order, [](const auto& entry) { return entry.first; });
  std::vector<Index> element_of(surface.triangles.size(), kNoIndex);
  for (Index e = 0; e < order.size(); ++e) element_of[order[e].second] = e;

  std::vector<Index> triangles;
  tables.elements.reserve(order.size());
  tables.terms.reserve(order.size());
  for (const auto& [first_row, t] : order) {
    triangles.push_back(t);
    const Corners corners = surface.corners(t);
    kernels::Element& element = tables.elements.emplace_back();
    element.rest = rest_triangle(rows(t), corners);
    element.animation = corners.area() * model.following(t);
    element.rigidity = corners.area() * model.rigidity[t];
    weigh_neighbours(model, t, scale, element_of, element);
    tables.rigid = tables.rigid || element.rigidity > 0;

    const auto& [first, second] = element.rest.tangents;
    if (model.yields(t)) {
      std::ranges::copy(model.frames[model.yielding[t].frame].terms(first, second),
                        std::back_inserter(tables.terms));
    } else {
      for (const Match& match : model.matches_of(t)) {
        tables.terms.push_back({match.vertices,
                                static_cast<Index>(model.source.rest.size()) + match.face,
                                {model.coefficients(match, first), model.coefficients(match, second)}});
      }
    }
    tables.term_offsets.push_back(static_cast<Index>(tables.terms.size()));
  }
  for (const Link& link : model.links) {
    triangles.push_back(link.follows);
    const auto own = static_cast<Index>(tables.elements.size());
    kernels::Element& element =
        tables.elements.emplace_back(kernels::Element{link.rest, link.weight, 0, {own, own, own}});
    for (Index& node : element.rest.nodes) node = row_of[node];
    tables.terms.insert(tables.terms.end(), link.terms.begin(), link.terms.end());
    tables.term_offsets.push_back(static_cast<Index>(tables.terms.size()));
  }
  return triangles;
}

}  // namespace pliant::rigidity
