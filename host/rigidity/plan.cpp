#include "rigidity/plan.hpp"

#include <algorithm>
#include <numeric>

#include "core/bucket_sort.hpp"
#include "core/cholesky.hpp"
#include "core/fail.hpp"
#include "core/similarity.hpp"
#include "core/sparse_builder.hpp"
#include "cpu/threads.hpp"
#include "interrupt.hpp"
#include "mesh/name.hpp"
#include "rigidity/face/face.hpp"
#include "rigidity/gradient.hpp"
#include "rigidity/map.hpp"
#include "rigidity/model.hpp"
#include "rigidity/placement.hpp"

namespace pliant::rigidity {
namespace {

void check_weights(const Weights& weights, std::string_view what, const Mesh& target) {
  const std::span<const double> values = weights.values();
  if (values.size() > 1 && values.size() != target.vertex_count()) {
    fail("the {} has {} values, but {} has {}", what, values.size(), name_of(target, "target"),
         counted_vertices(target.vertex_count()));
  }
  for (std::size_t v = 0; v < values.size(); ++v) {
    if (values[v] >= 0 && values[v] <= kMaxWeight) continue;
    fail("the {}{} is {}; it must lie between 0 and {:g}", what,
         values.size() > 1 ? fmt::format(" of vertex {}", v) : "", values[v], kMaxWeight);
  }
}

void check_options(const RigidityOptions& options, const Mesh& target) {
  check_weights(options.rigidity, "rigidity", target);
  check_weights(options.animation_weight, "animation weight", target);
  if (const double scale = options.rigidity_scale.value_or(1); !(scale > 0 && std::isfinite(scale))) {
    fail("the rigidity scale is {}; it must be a length above 0", scale);
  }
  if (options.iterations < 1 || options.iterations > kMaxIterations) {
    fail("{} iterations were asked for; the number must lie between 1 and {}", options.iterations,
         kMaxIterations);
  }
  if (options.local_iterations < 0 || options.local_iterations > kMaxLocalIterations) {
    fail("{} local iterations were asked for; the number must lie between 0 and {}", options.local_iterations,
         kMaxLocalIterations);
  }
  if (!(options.tolerance >= 0 && std::isfinite(options.tolerance))) {
    fail("the tolerance is {}; it must be 0 or more", options.tolerance);
  }
  for (const Index vertex : options.handles) {
    if (vertex < target.vertex_count()) continue;
    fail("handle vertex {} is out of range: {} has {}, numbered from 0", vertex, name_of(target, "target"),
         counted_vertices(target.vertex_count()));
  }
}

/// A new alignment, if the meshes were moved, turned or scaled since the map was made.
std::optional<Similarity> realigned(const Mesh& source, const Mesh& target, const Correspondence& map) {
  std::vector<Vec3> from;
  std::vector<Vec3> to;
  for (const auto& [s, t] : map.pairs) {
    from.push_back(corners_of(source.positions, map.source_triangles[s]).centre());
    to.push_back(corners_of(target.positions, map.target_triangles[t]).centre());
  }
  const std::optional<Similarity> fresh = fit_alignment(from, to, Alignment::kAuto, determinant(map.alignment.rotation) < 0);
  const bool stale =
      fresh && relative_misfit(map.alignment, from, to) > 2 * relative_misfit(*fresh, from, to) + 0.2;
  return stale ? fresh : std::nullopt;
}

/// The nodes that the system does not solve for: handles, then the most central node of each other piece.
std::vector<Index> fix_nodes(const Model& model, Plan& plan) {
  const Surface& surface = model.surface;
  std::vector<Index> fixed;
  std::vector<Index> handle_at(surface.positions.size(), kNoIndex);
  for (Index h = 0; h < plan.options.handles.size(); ++h) {
    const Index node = surface.node_of[plan.options.handles[h]];
    if (handle_at[node] != kNoIndex) {
      plan.joined_handles.emplace_back(handle_at[node], h);
      continue;
    }
    handle_at[node] = h;
    fixed.push_back(node);
    plan.handle_sources.push_back(h);
  }
  std::vector<Bounds> bounds(surface.piece_count);
  for (Index node = 0; node < handle_at.size(); ++node) {
    bounds[surface.piece_of[node]].add(surface.positions[node]);
  }
  std::vector<std::pair<double, Index>> pins(surface.piece_count, {Bounds::kFar, kNoIndex});
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    const Index piece = surface.piece_of_triangle(t);
    if (!model.driven(t) || model.piece_held[piece] != 0) continue;
    const Index node = surface.triangles[t][0];
    pins[piece] = std::min(pins[piece], {norm(surface.positions[node] - bounds[piece].centre()), node});
  }
  for (const auto& [distance, node] : pins) {
    if (node != kNoIndex) fixed.push_back(node);
  }
  return fixed;
}

/// The cotangent Laplacian, weighted by a + r, among the first `count` rows.
kernels::SparseMatrix assemble(const Model& model, std::span<const Index> row_of, Index count) {
  SparseBuilder rows(count);
  const auto add = [&](const kernels::RestTriangle& rest, double weight) {
    const double root = std::sqrt(weight);
    for (const auto& [second, third] : {std::pair{rest.g11, 0.0}, std::pair{rest.g12, rest.g22}}) {
      const std::array values{-second - third, second, third};
      for (std::size_t k = 0; k < 3; ++k) {
        if (row_of[rest.nodes[k]] < count) rows.add(row_of[rest.nodes[k]], root * values[k]);
      }
      rows.end_row();
    }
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

/// Each node's row of u, or `kNoIndex` in a loose piece. Free nodes come in their own order, which is not yet
/// that of the elimination.
std::vector<Index> number_rows(const Model& model, Plan& plan) {
  const Surface& surface = model.surface;
  const std::vector<Index> fixed = fix_nodes(model, plan);
  std::vector<Index> row_of(surface.positions.size(), 0);
  for (const Index node : fixed) row_of[node] = kNoIndex;
  Index row = 0;
  for (Index node = 0; node < row_of.size(); ++node) {
    const bool free = row_of[node] != kNoIndex && model.piece_solved[surface.piece_of[node]] != 0;
    row_of[node] = free ? row++ : kNoIndex;
  }
  plan.target.free_count = row;
  for (const Index node : fixed) row_of[node] = row++;
  plan.target.handle_count = static_cast<Index>(plan.handle_sources.size());
  plan.target.node_count = row;
  return row_of;
}

WeightRange weight_range(const Model& model) {
  WeightRange weights{Bounds::kFar, 0};
  for (Index t = 0; t < model.surface.triangles.size(); ++t) {
    const double weight = model.following(t) + model.rigidity[t];
    weights = {std::min(weights.least, weight), std::max(weights.most, weight)};
  }
  return weights;
}

/// Puts the free rows into the system's order, in `row_of` and in what has been compiled from it.
void reorder(std::span<const Index> order, std::vector<Index>& row_of, kernels::TargetTables& tables) {
  std::vector<Index> place(order.size());
  for (Index i = 0; i < order.size(); ++i) place[order[i]] = i;
  const auto move = [&](Index& row) { row = row < place.size() ? place[row] : row; };
  std::ranges::for_each(row_of, move);
  std::ranges::for_each(tables.from_target.columns, move);
  for (kernels::Output& output : tables.outputs) move(output.row);
  for (kernels::Follower& follower : tables.followers) {
    std::ranges::for_each(follower.frame.nodes, move);
    move(follower.anchor);
  }
}

/// At w = 1 nothing resists bending and the iteration barely converges, so this spans several triangles.
double default_rigidity_scale(const Surface& surface) {
  double edges = 0;
  for (Index t = 0; t < surface.triangles.size(); ++t) {
    const auto [a, b, c] = surface.corners(t);
    edges += norm(b - a) + norm(c - b) + norm(a - c);
  }
  return std::max(0.02, 2.5 * edges / (3 * static_cast<double>(surface.triangles.size())));
}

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

void compile_elements(const Model& model, std::span<const Index> row_of, double scale,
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

  tables.elements.reserve(order.size());
  tables.terms.reserve(order.size());
  for (const auto& [first_row, t] : order) {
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
    const auto own = static_cast<Index>(tables.elements.size());
    kernels::Element& element =
        tables.elements.emplace_back(kernels::Element{link.rest, link.weight, 0, {own, own, own}});
    for (Index& node : element.rest.nodes) node = row_of[node];
    tables.terms.insert(tables.terms.end(), link.terms.begin(), link.terms.end());
    tables.term_offsets.push_back(static_cast<Index>(tables.terms.size()));
  }
}

std::optional<Face> find_face(const Model& model, const Mesh& source, const Correspondence& map,
                              FaceRules rules) {
  if (rules == FaceRules::kOff || (rules == FaceRules::kAuto && map.same_vertices) ||
      std::ranges::none_of(model.animation, [](double weight) { return weight > 0; })) {
    return {};
  }
  std::optional<SourceHead> head = SourceHead::find(source, map, rules == FaceRules::kOn);
  return head ? std::optional(Face(model, std::move(*head))) : std::nullopt;
}

/// Fills the tables that settle a face, unless handles say where it goes. Says what was found.
std::string settle(const Face& face, const Model& model, const RigidityOptions& options, Plan& plan) {
  const bool held = std::ranges::count(model.piece_held, 1) > 0;
  if (!held) {
    // Weights that were given may well move skin whose source is still.
    const bool bounded =
        options.animation_weight.values().size() <= 1 &&
        std::ranges::all_of(options.rigidity.values(), [](double weight) { return weight == 0; });
    plan.target.face = compile_settling(face, model, plan.target.rest, bounded);
  }
  const std::size_t missed = face.head.openings.size() - face.contacts.size();
  return fmt::format(
      "{}: it is taken for a face, with {} that {} as the source's{}; {}; --face off undoes this",
      plan.target_name, counted(face.contacts.size(), "opening"),
      face.contacts.size() == 1 ? "closes" : "close",
      missed == 0 ? "" : fmt::format(" and no match for {} more", missed),
      held         ? "its handles hold the rest"
      : face.mouth ? "the rest goes with the skull or the jaw"
                   : "the rest goes with the source's stillest part");
}

void side_by_side(const std::function<void()>& first, const std::function<void()>& second) {
  kernels::cpu::in_parallel(2, [&, interrupt = InterruptScope::current()](std::size_t task) {
    const InterruptScope shared(interrupt);
    (task == 0 ? first : second)();
  });
}

}  // namespace

std::shared_ptr<const Plan> make_plan(const Mesh& source, const Mesh& target, const Correspondence& map,
                                      const RigidityOptions& options, SourceRole role) {
  check_map("the map", map, source, target);
  check_options(options, target);

  auto plan = std::make_shared<Plan>();
  plan->source_name = name_of(source, "source");
  plan->target_name = name_of(target, "target");
  plan->options = options;
  plan->options.rigidity = plan->options.animation_weight = {};
  plan->source = make_source_tables(source, map.source_triangles);

  const std::optional<Similarity> fresh = realigned(source, target, map);
  std::optional<Correspondence> updated;
  if (fresh) {
    updated.emplace(map).alignment = *fresh;
    plan->notes.push_back(
        fmt::format("{}: it or the source has other units, axes or place than the map records, so they were "
                    "aligned again",
                    plan->target_name));
  }
  const Correspondence& aligned = updated ? *updated : map;
  Model model(plan->source, target, aligned, options, role);
  const std::optional<Face> face = find_face(model, source, aligned, options.face);
  if (face) shape_model(*face, options, model);
  plan->face = face.has_value();
  if (role == SourceRole::kDrives) {
    plan->map_quality = assess(source, target, aligned);
    plan->gauge = MotionGauge(model, options);
  }
  std::vector<Index> row_of = number_rows(model, *plan);

  kernels::TargetTables& tables = plan->target;
  tables.rest = target.positions;
  tables.diagonal = model.diagonal;
  tables.orientation = model.alignment.rotation;
  tables.travel_scale = model.alignment.scale;
  kernels::SparseMatrix matrix = assemble(model, row_of, tables.free_count);
  const Solver solver = choose_solver(options.solver, tables.free_count);
  std::vector<Index> order;
  side_by_side([&] { order = solving_order(matrix, solver); },
               [&] { compile_outputs(model, row_of, compile_pieces(model, row_of, tables), tables); });
  reorder(order, row_of, tables);
  const double scale = options.rigidity_scale ? *options.rigidity_scale / model.diagonal
                                              : default_rigidity_scale(model.surface);
  System system;
  side_by_side(
      [&] {
        matrix = permuted(matrix, order);
        system = make_system(matrix, weight_range(model), solver, tables.node_count);
      },
      [&] { compile_elements(model, row_of, scale, tables); });
  tables.system = std::move(system.tables);
  plan->solver = std::move(system.solver);

  Notes& notes = plan->notes;
  notes.insert(notes.end(), model.surface.repairs.begin(), model.surface.repairs.end());
  if (face) notes.push_back(settle(*face, model, options, *plan));
  const auto loose = static_cast<std::size_t>(std::ranges::count(model.piece_solved, 0));
  if (loose > 0 && !tables.is_face()) {
    notes.push_back(fmt::format("{}: {} will follow the nearest surface", plan->target_name,
                                counted(loose, "loose piece")));
  }
  notes.insert(notes.end(), plan->map_quality.notes.begin(), plan->map_quality.notes.end());
  return plan;
}

}  // namespace pliant::rigidity
