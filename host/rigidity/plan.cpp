#include "rigidity/plan.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "linear/ordering.hpp"
#include "mesh/name.hpp"
#include "rigidity/elements.hpp"
#include "rigidity/matrix.hpp"
#include "rigidity/placement.hpp"

namespace pliant::rigidity {
namespace {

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

/// Puts the free rows into the system's order, in `row_of` and in what has been compiled from it.
void reorder(std::span<const Index> order, std::vector<Index>& row_of, Plan& plan) {
  const std::vector<Index> place = positions_in(order);
  for (Index& row : row_of) row = row < place.size() ? place[row] : row;
  plan.renumber(place);
}

Painting painting_of(const Model& model, const Correspondence& map, const RigidityOptions& options) {
  Painting painting{.vertices = map.target_vertex_count,
                    .rigidities = options.rigidity.values().size(),
                    .animation_weights = options.animation_weight.values().size(),
                    .matched = model.matched};
  painting.corners.reserve(3 * model.surface.origin.size());
  for (const Index t : model.surface.origin) {
    painting.corners.insert(painting.corners.end(), map.target_triangles[t].begin(),
                            map.target_triangles[t].end());
  }
  return painting;
}

}  // namespace

void Plan::renumber(std::span<const Index> place) {
  const auto move = [&](Index& row) { row = row < place.size() ? place[row] : row; };
  std::ranges::for_each(target.from_target.columns, move);
  std::ranges::for_each(painting.from_target.columns, move);
  kernels::Elements& elements = target.elements;
  for (kernels::Elements::Joints& joints : elements.joints) std::ranges::for_each(joints.nodes, move);
  for (Tetrahedron& nodes : elements.solids) std::ranges::for_each(nodes, move);
  std::ranges::for_each(target.riders.columns, move);
  const std::vector<Vec3> positions = elements.positions;
  for (std::size_t row = 0; row < std::min(place.size(), positions.size()); ++row) {
    elements.positions[place[row]] = positions[row];
  }
  for (kernels::Output& output : target.outputs) move(output.row);
  for (kernels::Follower& follower : target.followers) {
    std::ranges::for_each(follower.frame.nodes, move);
    move(follower.anchor);
  }
}

PlanBuilder::PlanBuilder(const Mesh& source, const Mesh& target, const Correspondence& map,
                         const RigidityOptions& options, SourceRole role, const SeamHints& seams)
    : options_(options), plan_(std::make_shared<Plan>()) {
  Plan& plan = *plan_;
  plan.source_name = name_of(source, "source");
  plan.target_name = name_of(target, "target");
  plan.options = options;
  plan.options.iterations = most_iterations(options);
  plan.options.rigidity = plan.options.animation_weight = {};
  plan.is_driven = role == SourceRole::kDrives;
  plan.source = make_source_tables(source, map.source_triangles);

  model_ = std::make_unique<Model>(plan.source, target, map, options, role, seams);
  model_->tie_slivers(map.target_triangles);
  plan.notes = model_->surface.repairs;
  plan.painting = painting_of(*model_, map, options);
  plan.target.rest = target.positions;
  plan.target.diagonal = model_->diagonal;
  plan.target.orientation = model_->alignment.rotation;
  plan.target.travel_scale = model_->alignment.scale;
}

void PlanBuilder::set_stage(Stage stage) {
  std::exchange(stage.install, {})(plan_->target);
  if (!stage.pull) refuse_gradient(stage.name + " has no gradient");
  plan_->stage = std::move(stage);
}

void PlanBuilder::refuse_gradient(std::string reason) {
  if (plan_->why_no_gradient.empty()) plan_->why_no_gradient = std::move(reason);
  plan_->painting = {};
}

void PlanBuilder::note(const Note& note) {
  plan_->notes.emplace_back(plan_->target_name + ": " + note, note.is_warning());
}

void PlanBuilder::add_notes(const Notes& notes) {
  plan_->notes.insert(plan_->notes.end(), notes.begin(), notes.end());
}

void PlanBuilder::compile() {
  const Model& model = *model_;
  Plan& plan = *plan_;
  kernels::TargetTables& tables = plan.target;
  if (plan.is_driven) plan.gauge = MotionGauge(model, options_, plan.stage ? plan.stage->slight_motion : 0);
  std::vector<Index> row_of = number_rows(model, plan);

  std::vector<Index> order;
  side_by_side(
      [&] { order = solving_order(coupling(model, row_of, tables.free_count), options_.solver); },
      [&] { compile_outputs(model, row_of, compile_pieces(model, row_of, tables, plan.painting), tables); });
  reorder(order, row_of, plan);
  const double scale = options_.rigidity_scale ? *options_.rigidity_scale / model.diagonal
                                               : default_rigidity_scale(model.surface);
  std::vector<Index> triangles = compile_elements(model, row_of, scale, tables);
  if (plan.why_no_gradient.empty()) plan.painting.face_of = std::move(triangles);

  const auto loose = static_cast<std::size_t>(std::ranges::count(model.piece_solved, 0));
  if (loose > 0 && !(plan.stage && plan.stage->places_loose_pieces)) {
    note(remark(fmt::format("{} will follow the nearest surface", counted(loose, "loose piece"))));
  }
}

std::shared_ptr<const Plan> PlanBuilder::build() && {
  compile();
  // The model is gone before the factor takes its memory.
  model_.reset();
  factor(*plan_, options_.solver);
  return std::move(plan_);
}

}  // namespace pliant::rigidity
