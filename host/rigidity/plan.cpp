#include "rigidity/plan.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "core/similarity.hpp"
#include "linear/ordering.hpp"
#include "mesh/name.hpp"
#include "pairing/alignment.hpp"
#include "rigidity/elements.hpp"
#include "character/face/rig.hpp"
#include "contact/ground.hpp"
#include "pairing/map.hpp"
#include "rigidity/placement.hpp"
#include "character/rest_pose.hpp"
#include "character/ties.hpp"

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

void check_options(const RigidityOptions& options, const Mesh& target, SourceRole role) {
  if (role != SourceRole::kDrives && (options.match_pose || options.ground)) {
    fail("--match-pose and --ground are for a transfer, which has a source");
  }
  if (options.ground && !options.handles.empty()) {
    fail("--ground and --handles both place the target; give one of them");
  }
  check_weights(options.rigidity, "rigidity", target);
  check_weights(options.animation_weight, "animation weight", target);
  if (const double scale = options.rigidity_scale.value_or(1); !(scale > 0 && std::isfinite(scale))) {
    fail("the rigidity scale is {}; it must be a length above 0", scale);
  }
  if (most_iterations(options) < 1 || options.iterations > kMaxIterations) {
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
  constexpr std::size_t kSamples = 4001;
  const PairedPoints points(source, target, map, kSamples);
  const std::optional<Similarity> fresh = points.fit(Alignment::kAuto);
  if (!fresh || points.misfit(map.alignment) <= 2 * points.misfit(*fresh) + 0.2) return std::nullopt;
  return PairedPoints(source, target, map).fit(Alignment::kAuto);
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
  Painting painting{.rigidities = options.rigidity.values().size(),
                    .animation_weights = options.animation_weight.values().size()};
  for (Index t = 0; !painting.empty() && t < model.surface.triangles.size(); ++t) {
    painting.faces.push_back({model.matched[t] != 0, model.rigidity[t] == kLeastWeight - model.animation[t]});
    if (std::max(painting.rigidities, painting.animation_weights) > 1) {
      painting.corners.push_back(map.target_triangles[model.surface.origin[t]]);
    }
  }
  return painting;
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
Note settle(const Face& face, const Model& model, const RigidityOptions& options, Plan& plan) {
  const bool held = std::ranges::count(model.piece_held, 1) > 0;
  if (!held) {
    // Weights that were given may well move skin whose source is still.
    const bool bounded =
        options.animation_weight.values().size() <= 1 &&
        std::ranges::all_of(options.rigidity.values(), [](double weight) { return weight == 0; });
    plan.target.face = compile_settling(face, model, plan.target.rest, bounded);
  }
  const std::size_t missed = face.head.openings.size() - face.contacts.size();
  std::string text =
      fmt::format("{}: it is taken for a face, with {} that {} as the source's{}; {}; --face off undoes this",
                  plan.target_name, counted(face.contacts.size(), "opening"),
                  face.contacts.size() == 1 ? "closes" : "close",
                  missed == 0 ? "" : fmt::format(" and no match for {} more", missed),
                  held         ? "its handles hold the rest"
                  : face.mouth ? "the rest goes with the skull or the jaw"
                               : "the rest goes with the source's stillest part");
  return {std::move(text), missed > 0};
}

/// What `--match-pose` would change, or has changed. Empty if no limb is turned far.
std::string describe(const PoseDifference& difference) {
  constexpr double kNoticeable = 15;
  const std::vector<double>& degrees = difference.degrees();
  const auto limbs =
      static_cast<std::size_t>(std::ranges::count_if(degrees, [](double d) { return d > kNoticeable; }));
  return limbs == 0 ? ""
                    : fmt::format("{} by up to {:.0f}°", counted(limbs, "limb"), std::ranges::max(degrees));
}

/// The target in the source's rest pose. The alignment is sized and placed anew, as limbs that spread make a
/// body larger.
Mesh in_source_pose(const Mesh& source, const Mesh& target, const RigidityOptions& options,
                    Correspondence& map, Plan& plan) {
  const Model model(plan.source, target, map, options, SourceRole::kDrives);
  const Stance stance(model);
  const PoseDifference difference(model, stance);
  Mesh posed{.name = target.name,
             .positions = difference.undo(target.positions),
             .face_offsets = target.face_offsets,
             .corners = target.corners};
  const PairedPoints points(source, posed, map);
  map.alignment.scale = points.fit(Alignment::kFree).value_or(map.alignment).scale;
  map.alignment.translation += centroid(points.to) - map.alignment(centroid(points.from));
  if (const std::string turns = describe(difference); !turns.empty()) {
    plan.notes.push_back(
        remark(fmt::format("{}: turned {} into the source's rest pose", plan.target_name, turns)));
  }
  return posed;
}

/// The rules for whatever is no face.
void shape_body(const Mesh& source, const Correspondence& map, const RigidityOptions& options, Model& model,
                Plan& plan) {
  const auto note = [&](const Note& text) {
    plan.notes.emplace_back(plan.target_name + ": " + text, text.is_warning());
  };
  // Unlike animals that stand alike differ by less, and a T-pose and an A-pose by more.
  constexpr double kOtherPose = 30;
  const bool compare = !options.match_pose && poses_may_differ(model);
  if (compare || options.ground) {
    const Stance stance(model);
    if (compare) {
      const PoseDifference difference(model, stance);
      if (const std::string turns = describe(difference); !turns.empty()) {
        note({fmt::format("its rest pose differs from the source's in {}, and so will every frame; "
                          "--match-pose takes that out",
                          turns),
              std::ranges::max(difference.degrees()) > kOtherPose});
      }
    }
    if (options.ground) {
      note(remark(blaming(plan.target_name, [&] { return compile_ground(model, stance, plan.target); })));
    }
  }
  // With the same vertices, the source itself says where each piece goes, and how far each slit opens.
  if (map.same_vertices) tie_slits(model);
  if (const Index tied = map.same_vertices ? 0 : tie_pieces(source, map, model); tied > 0) {
    note(remark(fmt::format("tied {} to others where they touch", counted(tied, "piece"))));
  }
}

/// All of a plan but its system.
std::shared_ptr<Plan> compile(const Mesh& source, const Mesh& given_target, const Correspondence& map,
                              const RigidityOptions& options, SourceRole role) {
  auto plan = std::make_shared<Plan>();
  plan->source_name = name_of(source, "source");
  plan->target_name = name_of(given_target, "target");
  plan->options = options;
  plan->options.iterations = most_iterations(options);
  plan->options.rigidity = plan->options.animation_weight = {};
  plan->source = make_source_tables(source, map.source_triangles);

  const std::optional<Similarity> fresh = realigned(source, given_target, map);
  std::optional<Correspondence> updated;
  if (fresh) {
    updated.emplace(map).alignment = *fresh;
    plan->notes.push_back(remark(
        fmt::format("{}: it or the source has other units, axes or place than the map records, so they were "
                    "aligned again",
                    plan->target_name)));
  }
  if (options.match_pose && !updated) updated = map;
  const Mesh posed =
      options.match_pose && updated ? in_source_pose(source, given_target, options, *updated, *plan) : Mesh();
  const Mesh& target = options.match_pose ? posed : given_target;
  const Correspondence& aligned = updated ? *updated : map;
  Model model(plan->source, target, aligned, options, role);
  kernels::TargetTables& tables = plan->target;
  tables.rest = target.positions;
  tables.diagonal = model.diagonal;
  tables.orientation = model.alignment.rotation;
  tables.travel_scale = model.alignment.scale;

  tie_slivers(aligned.target_triangles, model);
  const std::optional<Face> face = find_face(model, source, aligned, options.face);
  if (face && options.ground) {
    fail("{}: it is taken for a face, which has no feet; drop --ground, or pass --face off",
         plan->target_name);
  }
  if (face) shape_model(*face, options, model);
  plan->face = face.has_value();
  if (role == SourceRole::kDrives) {
    if (!face) shape_body(source, aligned, options, model, *plan);
    plan->map_quality = assess_checked(source, target, aligned);
    plan->gauge = MotionGauge(model, options);
  }
  plan->is_driven = role == SourceRole::kDrives;
  plan->weights = weight_range(model);
  if (!face) plan->painting = painting_of(model, aligned, options);
  std::vector<Index> row_of = number_rows(model, *plan);

  std::vector<Index> order;
  side_by_side(
      [&] { order = solving_order(coupling(model, row_of, tables.free_count), options.solver); },
      [&] { compile_outputs(model, row_of, compile_pieces(model, row_of, tables, plan->painting), tables); });
  reorder(order, row_of, *plan);
  const double scale = options.rigidity_scale ? *options.rigidity_scale / model.diagonal
                                              : default_rigidity_scale(model.surface);
  std::vector<Index> triangles = compile_elements(model, row_of, scale, tables);
  if (!plan->painting.empty()) plan->painting.face_of = std::move(triangles);

  Notes& notes = plan->notes;
  notes.insert(notes.end(), model.surface.repairs.begin(), model.surface.repairs.end());
  if (face) notes.push_back(settle(*face, model, options, *plan));
  const auto loose = static_cast<std::size_t>(std::ranges::count(model.piece_solved, 0));
  if (loose > 0 && !tables.is_face()) {
    notes.push_back(remark(fmt::format("{}: {} will follow the nearest surface", plan->target_name,
                                       counted(loose, "loose piece"))));
  }
  notes.insert(notes.end(), plan->map_quality.notes.begin(), plan->map_quality.notes.end());
  return plan;
}

}  // namespace

void Plan::renumber(std::span<const Index> place) {
  const auto move = [&](Index& row) { row = row < place.size() ? place[row] : row; };
  std::ranges::for_each(target.from_target.columns, move);
  std::ranges::for_each(painting.from_target.columns, move);
  kernels::Elements& elements = target.elements;
  for (kernels::Elements::Joints& joints : elements.joints) std::ranges::for_each(joints.nodes, move);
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

std::shared_ptr<const Plan> make_plan(const Mesh& source, const Mesh& target, const Correspondence& map,
                                      const RigidityOptions& options, SourceRole role) {
  check_map("the map", map, source, target);
  check_options(options, target, role);
  constexpr Index kHugeNodes = 500'000;
  // The model is gone before the factor takes its memory.
  const std::shared_ptr<Plan> plan = compile(source, target, map, options, role);
  const bool huge = plan->target.node_count > kHugeNodes;
  if (huge) kernels::cpu::return_free_memory();
  System system =
      make_system(assemble(plan->target), {options.solver, plan->weights, plan->target.node_count});
  if (huge) kernels::cpu::return_free_memory();
  plan->target.system = std::move(system.tables);
  plan->solver = std::move(system.solver);
  return plan;
}

}  // namespace pliant::rigidity
