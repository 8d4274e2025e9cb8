// Assembles the public plans: the paper's problem, and what a body or a face adds to it.

#include <algorithm>
#include <optional>

#include "character/contact.hpp"
#include "character/face/rig.hpp"
#include "character/face/settling.hpp"
#include "character/rest_pose.hpp"
#include "character/seams.hpp"
#include "character/ties.hpp"
#include "core/fail.hpp"
#include "core/parallel.hpp"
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

/// The target in the source's rest pose; none if it is in that already. The alignment is sized and placed
/// anew, as limbs that spread make a body larger.
std::optional<Mesh> in_source_pose(const Mesh& source, const Mesh& target, const Model& model, bool all_pairs,
                                   Similarity& alignment, const Correspondence& map, Notes& notes) {
  if (!all_pairs && !poses_may_differ(model)) return {};
  const Stance stance(model.surface, model.alignment.rotation);
  const PoseDifference difference(model, stance, all_pairs);
  const std::vector<double>& degrees = difference.degrees();
  if (degrees.empty()) return {};
  Mesh posed{.name = target.name,
             .positions = difference.undo(target.positions),
             .face_offsets = target.face_offsets,
             .corners = target.corners};
  const PairedPoints points(source, posed, map);
  alignment.scale = points.fit(Alignment::kFree).value_or(alignment).scale;
  alignment.translation += centroid(points.to) - alignment(centroid(points.from));
  notes.push_back(remark(
      fmt::format("turned {} by up to {:.0f}° into the source's rest pose; --no-match-pose leaves them",
                  counted(degrees.size(), "limb"), std::ranges::max(degrees))));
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

/// Null for a sheet such as a cloth, which is as open as a mask is, but where neither mesh shows eyes.
std::shared_ptr<const FaceRig> add_face_rules(const Mesh& source, SourceFace its_face, const Mesh& target,
                                              const RigidityOptions& options, PlanBuilder& builder) {
  const FacePair pair(source, std::move(its_face), target, options.features, builder.model());
  if (pair.is_mask() && !pair.target().has_eyes() && options.face != FaceRules::kOn) return nullptr;
  if (options.ground.value_or(false)) {
    fail("{}: it is taken for a face, which has no feet; drop --ground, or pass --face off",
         name_of(target, "target"));
  }
  builder.refuse_gradient("it is taken for a face, whose rules have no gradient; pass --face off");
  auto face = std::make_shared<const FaceRig>(pair, target);
  builder.set_stage(settling_stage(pair, *face, options, builder.model()));
  builder.note(pair.describe());
  return face;
}

/// By default it is for the frames of a body with legs. Handles say where a target goes, and one with the
/// source's own vertices is the source again.
void add_contact(const Mesh& target, const RigidityOptions& options, bool may_apply, PlanBuilder& builder) {
  if (!options.ground.value_or(may_apply) && !options.contact.value_or(may_apply)) return;
  const Model& model = builder.model();
  const Stance stance(model.surface, model.alignment.rotation);
  const bool applies = may_apply && !stance.legs.empty();
  const contact::Wishes wishes{options.ground.value_or(applies), options.contact.value_or(applies)};
  if (!wishes.floor && !wishes.body) return;
  std::optional<ContactStage> found = find_contact(model, stance, target.positions, wishes);
  if (!found && options.ground.value_or(false)) {
    fail(
        "{}: a foot has no counterpart on the source, so --ground cannot place it; put a marker on each foot",
        name_of(target, "target"));
  }
  if (!found) return;
  builder.set_stage(found->stage);
  if (wishes.floor) builder.note(remark(found->description));
}

/// The rules for whatever is no face.
void add_body_rules(const Mesh& source, const Mesh& target, const Correspondence& map,
                    const RigidityOptions& options, PoseKind poses, PlanBuilder& builder) {
  Model& model = builder.model();
  add_contact(target, options, poses == PoseKind::kFrames && !map.same_vertices && options.handles.empty(),
              builder);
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
  std::shared_ptr<const FaceRig> face{};
  MapQuality map_quality{};
};

/// `notes` say what was done to the target and the map so far.
Draft draft_for(const Mesh& source, const Mesh& target, const Correspondence& map,
                const RigidityOptions& options, PoseKind poses, Notes notes) {
  Draft draft{
      {source, target, map, options, SourceRole::kDrives, seam_hints(source, target, map, options.face)}};
  PlanBuilder& builder = draft.builder;
  std::optional<SourceFace> face = face_to_follow(source, map, builder.model(), options.face, poses);
  // Handles are placed on the target as it is, and a shape is added to that.
  const bool may_turn = !face && !map.same_vertices && poses == PoseKind::kFrames && options.handles.empty();
  if (options.match_pose.value_or(may_turn)) {
    Similarity alignment = map.alignment;
    if (const std::optional<Mesh> posed = in_source_pose(
            source, target, builder.model(), options.match_pose.has_value(), alignment, map, notes)) {
      Correspondence moved = map;
      moved.alignment = alignment;
      RigidityOptions done = options;
      done.match_pose = false;
      return draft_for(source, *posed, moved, done, poses, std::move(notes));
    }
  }
  for (const Note& note : notes) builder.note(note);
  side_by_side(
      [&] {
        if (face) draft.face = add_face_rules(source, std::move(*face), target, options, builder);
        if (!draft.face) add_body_rules(source, target, map, options, poses, builder);
      },
      [&] { draft.map_quality = pairing::assess_checked(source, target, map); });
  builder.add_notes(draft.map_quality.notes);
  return draft;
}

Draft draft_transfer(const Mesh& source, const Mesh& target, const Correspondence& map,
                     const RigidityOptions& options, PoseKind poses) {
  pairing::check_map("the map", map, source, target);
  if ((options.ground.value_or(false) || options.contact.value_or(false)) && !options.handles.empty()) {
    fail("{} and --handles both place the target; give one of them",
         options.ground.value_or(false) ? "--ground" : "--contact");
  }
  const std::optional<Similarity> fresh = realigned(source, target, map);
  if (!fresh) return draft_for(source, target, map, options, poses, {});
  Correspondence updated = map;
  updated.alignment = *fresh;
  return draft_for(source, target, updated, options, poses,
                   {remark("it or the source has other units, axes or place than the map records, so they "
                           "were aligned again")});
}

RigidityOptions sourceless(const RigidityOptions& options) {
  if (options.match_pose.value_or(false) || options.ground.value_or(false) ||
      options.contact.value_or(false)) {
    fail("--match-pose, --ground and --contact are for a transfer, which has a source");
  }
  if (!options.animation_weight.is_default()) {
    fail("an animation weight needs a source to follow; use a transfer");
  }
  return options;
}

}  // namespace
}  // namespace pliant::character

namespace pliant {

Transfer::Transfer(const Mesh& source, const Mesh& target, const Correspondence& map,
                   const RigidityOptions& options, PoseKind poses) {
  character::Draft draft = character::draft_transfer(source, target, map, options, poses);
  face_ = std::move(draft.face);
  map_quality_ = std::move(draft.map_quality);
  plan_ = std::move(draft.builder).build();
}

FaceFeatures Transfer::features() const { return face_ ? face_->features() : FaceFeatures{}; }

bool Transfer::turn_eyes(std::string_view name, std::span<Vec3> shape) const {
  return !face_ || face_->turn_eyes(name, shape);
}

std::optional<ShapeQuality> Transfer::assess_shape(std::span<const Vec3> pose,
                                                   std::span<const Vec3> shape) const {
  return face_ ? std::optional(face_->measure(pose, shape)) : std::nullopt;
}

Arap::Arap(const Mesh& mesh, const RigidityOptions& options)
    : transfer_(rigidity::make_arap_plan(mesh, character::sourceless(options),
                                         character::seam_hints(mesh, options.face))) {}

Arap::Arap(const TetMesh& volume, const RigidityOptions& options, std::span<const Vec3> surface)
    : transfer_(rigidity::make_solid_plan(volume, character::sourceless(options), surface)) {}

}  // namespace pliant
