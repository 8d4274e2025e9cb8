// Assembles the public plans: the paper's problem, and what a body or a face adds to it.

#include <algorithm>
#include <optional>

#include "character/face/rig.hpp"
#include "character/rest_pose.hpp"
#include "character/seams.hpp"
#include "character/ties.hpp"
#include "contact/ground.hpp"
#include "core/fail.hpp"
#include "core/similarity.hpp"
#include "mesh/name.hpp"
#include "pairing/alignment.hpp"
#include "pairing/map.hpp"
#include "pliant/arap.hpp"
#include "rigidity/arap.hpp"

namespace pliant::character {
namespace {

using pairing::PairedPoints;
using rigidity::PlanBuilder;
using rigidity::SourceRole;

/// A new alignment, if the meshes were moved, turned or scaled since the map was made.
std::optional<Similarity> realigned(const Mesh& source, const Mesh& target, const Correspondence& map) {
  constexpr std::size_t kSamples = 4001;
  // The map's alignment stands unless its misfit is twice the best one's, and this much more.
  constexpr double kSlack = 0.2;
  const PairedPoints points(source, target, map, kSamples);
  const std::optional<Similarity> fresh = points.fit(Alignment::kAuto);
  if (!fresh || points.misfit(map.alignment) <= 2 * points.misfit(*fresh) + kSlack) return std::nullopt;
  return PairedPoints(source, target, map).fit(Alignment::kAuto);
}

/// What `--match-pose` would change, or has changed. Empty if no limb is turned far.
std::string describe(const PoseDifference& difference) {
  constexpr double kNoticeableDegrees = 15;
  const std::vector<double>& degrees = difference.degrees();
  const auto limbs = static_cast<std::size_t>(
      std::ranges::count_if(degrees, [](double d) { return d > kNoticeableDegrees; }));
  return limbs == 0 ? ""
                    : fmt::format("{} by up to {:.0f}°", counted(limbs, "limb"), std::ranges::max(degrees));
}

/// The target in the source's rest pose. The alignment is sized and placed anew, as limbs that spread make a
/// body larger.
Mesh in_source_pose(const Mesh& source, const Mesh& target, const RigidityOptions& options,
                    Correspondence& map, Notes& notes) {
  const kernels::SourceTables tables = rigidity::make_source_tables(source, map.source_triangles);
  const Model model(tables, target, map, options, SourceRole::kDrives,
                    seam_hints(source, target, map, options.face));
  const Stance stance(model.surface, model.alignment.rotation);
  const PoseDifference difference(model, stance);
  Mesh posed{.name = target.name,
             .positions = difference.undo(target.positions),
             .face_offsets = target.face_offsets,
             .corners = target.corners};
  const PairedPoints points(source, posed, map);
  map.alignment.scale = points.fit(Alignment::kFree).value_or(map.alignment).scale;
  map.alignment.translation += centroid(points.to) - map.alignment(centroid(points.from));
  if (const std::string turns = describe(difference); !turns.empty()) {
    notes.push_back(remark(fmt::format("turned {} into the source's rest pose", turns)));
  }
  return posed;
}

/// The source's face, if the rules for faces apply.
std::optional<SourceFace> face_to_follow(const Mesh& source, const Correspondence& map, const Model& model,
                                         FaceRules rules, PoseKind poses) {
  // With the same vertices every part has its own driver, so frames need no rules. Blendshapes still need
  // their far skin held still.
  const bool needless = map.same_vertices && poses != PoseKind::kBlendshapes;
  if (rules == FaceRules::kOff || (rules == FaceRules::kAuto && needless) ||
      std::ranges::none_of(model.animation, [](double weight) { return weight > 0; })) {
    return {};
  }
  return SourceFace::find(source, map, rules == FaceRules::kOn);
}

void add_face_rules(SourceFace source, const Mesh& target, const RigidityOptions& options,
                    PlanBuilder& builder) {
  if (options.ground) {
    fail("{}: it is taken for a face, which has no feet; drop --ground, or pass --face off",
         name_of(target, "target"));
  }
  builder.refuse_gradient("it is taken for a face, whose rules have no gradient; pass --face off");
  Model& model = builder.model();
  const FaceRig face(model, std::move(source));
  add_constraints(face, options, model);
  // Handles say where the head goes, so it is not settled then.
  const bool held = std::ranges::count(model.piece_held, 1) > 0;
  if (!held) builder.add_stage(settling_stage(face, model, target.positions, options));

  const std::size_t matched = face.rims.size();
  const std::size_t missed = face.source.openings.size() - matched;
  builder.note(
      {fmt::format("it is taken for a face, with {} that {} as the source's{}; {}; --face off undoes this",
                   counted(matched, "opening"), matched == 1 ? "closes" : "close",
                   missed == 0 ? "" : fmt::format(" and no match for {} more", missed),
                   held         ? "its handles hold the rest"
                   : face.mouth ? "the rest goes with the skull or the jaw"
                                : "the rest goes with the source's stillest part"),
       missed > 0});
}

void note_other_pose(const PoseDifference& difference, PlanBuilder& builder) {
  // Unlike animals that stand alike differ by less, and a T-pose and an A-pose by more.
  constexpr double kOtherPoseDegrees = 30;
  const std::string turns = describe(difference);
  if (turns.empty()) return;
  builder.note({fmt::format("its rest pose differs from the source's in {}, and so will every frame; "
                            "--match-pose takes that out",
                            turns),
                std::ranges::max(difference.degrees()) > kOtherPoseDegrees});
}

/// The rules for whatever is no face.
void add_body_rules(const Mesh& source, const Mesh& target, const Correspondence& map,
                    const RigidityOptions& options, PlanBuilder& builder) {
  Model& model = builder.model();
  const bool compare = !options.match_pose && poses_may_differ(model);
  if (compare || options.ground) {
    const Stance stance(model.surface, model.alignment.rotation);
    if (compare) note_other_pose(PoseDifference(model, stance), builder);
    if (options.ground) {
      const contact::Grounding grounding = blaming(name_of(target, "target"), [&] {
        return contact::find_grounding(model, stance, target.positions);
      });
      builder.add_stage(grounding.stage);
      builder.note(remark(grounding.description));
    }
  }
  // With the same vertices, the source itself says where each piece goes, and how far each slit opens.
  if (map.same_vertices) {
    tie_slits(model);
  } else if (const Index tied = tie_pieces(source, map, model); tied > 0) {
    builder.note(remark(fmt::format("tied {} to others where they touch", counted(tied, "piece"))));
  }
}

/// All of a transfer but its factor. The copies of the target and the map that it needed are gone by the time
/// that is made.
struct Draft {
  PlanBuilder builder;
  bool is_face = false;
  MapQuality map_quality{};
};

Draft draft_transfer(const Mesh& source, const Mesh& given_target, const Correspondence& given_map,
                     const RigidityOptions& options, PoseKind poses) {
  pairing::check_map("the map", given_map, source, given_target);
  if (options.ground && !options.handles.empty()) {
    fail("--ground and --handles both place the target; give one of them");
  }
  Notes notes;
  const std::optional<Similarity> fresh = realigned(source, given_target, given_map);
  Correspondence updated = fresh || options.match_pose ? given_map : Correspondence();
  if (fresh) {
    updated.alignment = *fresh;
    notes.push_back(remark(
        "it or the source has other units, axes or place than the map records, so they were aligned again"));
  }
  const Mesh posed =
      options.match_pose ? in_source_pose(source, given_target, options, updated, notes) : Mesh();
  const Mesh& target = options.match_pose ? posed : given_target;
  const Correspondence& map = fresh || options.match_pose ? updated : given_map;

  Draft draft{
      {source, target, map, options, SourceRole::kDrives, seam_hints(source, target, map, options.face)}};
  PlanBuilder& builder = draft.builder;
  for (const Note& note : notes) builder.note(note);
  if (std::optional<SourceFace> face = face_to_follow(source, map, builder.model(), options.face, poses)) {
    draft.is_face = true;
    add_face_rules(std::move(*face), target, options, builder);
  } else {
    add_body_rules(source, target, map, options, builder);
  }
  draft.map_quality = pairing::assess_checked(source, target, map);
  builder.add_notes(draft.map_quality.notes);
  return draft;
}

std::shared_ptr<const rigidity::Plan> plan_arap(const Mesh& mesh, const RigidityOptions& options) {
  if (options.match_pose || options.ground) {
    fail("--match-pose and --ground are for a transfer, which has a source");
  }
  return rigidity::make_arap_plan(mesh, options, seam_hints(mesh, options.face));
}

}  // namespace
}  // namespace pliant::character

namespace pliant {

Transfer::Transfer(const Mesh& source, const Mesh& target, const Correspondence& map,
                   const RigidityOptions& options, PoseKind poses) {
  character::Draft draft = character::draft_transfer(source, target, map, options, poses);
  is_face_ = draft.is_face;
  map_quality_ = std::move(draft.map_quality);
  plan_ = std::move(draft.builder).build();
}

Arap::Arap(const Mesh& mesh, const RigidityOptions& options)
    : transfer_(character::plan_arap(mesh, options)) {
  for (const Index vertex : options.handles) handles_at_rest_.push_back(mesh.positions[vertex]);
}

}  // namespace pliant
