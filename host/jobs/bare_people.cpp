#include "jobs/bare_people.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/units.hpp"
#include "io/assets.hpp"
#include "jobs/run.hpp"
#include "mesh/parts.hpp"
#include "mesh/quarter_turn.hpp"
#include "retarget/root_motion.hpp"
#include "rig/clips.hpp"
#include "rigging/stock.hpp"
#include "skin/fitted_asset.hpp"

namespace pliant::jobs {
namespace {

using anatomy::Physique;
using retargeting::Figure;
using rigging::BareBody;

/// For each vertex.
constexpr std::size_t kRigBytes = 80;

bool moves_shapes(const Asset& motion) {
  return std::ranges::any_of(motion.clips, [](const Clip& clip) {
    return std::ranges::any_of(clip.tracks, [](const Track& track) {
      return track.property == Track::Property::kWeight && rig::moves(track);
    });
  });
}

/// Whether one finger of the skeleton would have to move several of the body's, which bend at other places.
bool shares_fingers(const Figure& figure, const Physique& body) {
  if (!body.is_person || !is_person(figure)) return false;
  const std::size_t count =
      std::ranges::find_if(figure.limbs, &retargeting::LimbPair::is_fore)->sides[0].fingers.size();
  return count > 0 && count < body.arms.value()[0].hand.fingers.size();
}

/// Whether these pairs could be for the built-in person, as those are that were saved from it.
bool names_stock_joints(const JointMap& pairs) {
  const Skeleton stock = rigging::stock_person().skeleton;
  return std::ranges::all_of(pairs,
                             [&](const JointPair& pair) { return stock.find(pair.target) != kNoIndex; });
}

/// The lengths of a person's legs, arms and head, and its girth, over those of the trunk.
std::array<double, 4> proportions_of(const Physique& body) {
  const double trunk = body.spine.length_to(1);
  return {body.legs[0][0].length_to(2) / trunk, body.arms.value()[0].course.length() / trunk,
          (body.spine.length() - trunk) / trunk,
          std::max(body.solid.depth_at(body.spine.at(0.5)), body.solid.cell()) / trunk};
}

}  // namespace

const BarePeople::Found& BarePeople::find(const std::string& path, const Strings& parts) {
  // About what its solids take.
  constexpr std::size_t kBytes = 8'000'000;
  const std::string key = fmt::format("{}\n{}", path, fmt::join(parts, "\n"));
  std::unique_lock lock(mutex_);
  if (const auto known = found_.find(key); known != found_.end()) return *known->second;
  lock.unlock();
  std::shared_ptr<const Found> found = context_.plan(key, kBytes, [&] {
    const std::shared_ptr<const Mesh> mesh = context_.mesh(path);
    if (mesh->corners.empty()) return Found{mesh, {}};
    const std::vector<char> faces =
        parts.empty() ? io::faces_of_body(*mesh) : faces_of_parts(*mesh, parts, "mesh");
    return Found{mesh, context_.stage({"analyse", path}, [&] { return BareBody::find(*mesh, faces); })};
  });
  lock.lock();
  return *found_.emplace(key, std::move(found)).first->second;
}

std::optional<Asset> BarePeople::rigged_for(std::span<const Asset> motions, const std::string& target,
                                            bool insists, const JointMap& pairs, RigCorrections corrections) {
  Figure figure(motions[0], job_.correspond.source_parts, "source");
  const RigOptions options{job_.correspond.target_parts, job_.rigid_parts, {}, std::move(corrections)};
  const bool has_choice = !insists && (figure.body.has_flesh || !job_.source.empty());
  if (has_choice && (!is_person(figure) || std::ranges::any_of(motions, moves_shapes))) return {};
  if (const std::shared_ptr<const Mesh> mesh = context_.mesh(target);
      has_choice && same_faces(motions[0].mesh, *mesh)) {
    return {};
  }
  Asset asset = context_.stage({"read", target}, [&] { return read_asset(target); });
  const bool may_be_stock = names_stock_joints(pairs);
  const Digest digest =
      Digest("a new rig")(motions[0], figure, asset, asset.clips, options, has_choice, may_be_stock);
  const std::shared_ptr<const NewRig> rig = context_.kept(
      digest, target, kRigBytes * asset.mesh.vertex_count(),
      [&] { return make_rig(asset, target, std::move(figure), options, has_choice, may_be_stock); });
  if (!rig->exists) {
    context_.note(rig->notes);
    return {};
  }
  asset.objects = rig->objects;
  asset.skeleton = rig->skeleton;
  asset.binding = rig->binding;
  asset.clips = rig->clips;
  asset.mesh.notes.insert(asset.mesh.notes.end(), rig->notes.begin(), rig->notes.end());
  return asset;
}

NewRig BarePeople::make_rig(Asset asset, const std::string& target, Figure figure, const RigOptions& options,
                            bool has_choice, bool may_be_stock) {
  const Found& found = find(target, options.parts);
  if (has_choice && !found.body) {
    return {.notes = {
                fmt::format("{}: no body was found to put a skeleton into, so its surface is paired with the "
                            "source's, which often fails for a person; pliant rig says why",
                            target)}};
  }
  if (has_choice && found.person() == nullptr) return {};
  // An asset also has the objects that its file hides.
  std::optional<BareBody> whole;
  if (!found.body || found.mesh->vertex_count() != asset.mesh.vertex_count()) {
    whole = BareBody::require(asset, options.parts);
  }
  const BareBody& body = whole ? *whole : *found.body;
  if (may_be_stock && shares_fingers(figure, body.physique)) {
    figure = {rigging::stock_person(), {}, "skeleton"};
  }
  asset.mesh.notes.clear();
  asset = context_.stage({"rig", target}, [&] { return body.rigged(std::move(asset), figure, options); });
  return {true,
          std::move(asset.objects),
          std::move(asset.skeleton),
          std::move(asset.binding),
          std::move(asset.clips),
          std::move(asset.mesh.notes)};
}

void BarePeople::look_ahead(const std::string& target) {
  try {
    find(target, job_.correspond.target_parts);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): whoever needs it meets the error again.
  }
}

bool BarePeople::differ_in_build(const std::string& source, const std::string& target) {
  if (!context_.has_cache_folder()) return compare_builds(source, target);
  const std::shared_ptr<const Mesh> from = context_.mesh(source);
  const std::shared_ptr<const Mesh> to = context_.mesh(target);
  const Digest digest = Digest("two builds")(*from, io::faces_of_body(*from), job_.correspond.source_parts,
                                             *to, io::faces_of_body(*to), job_.correspond.target_parts);
  return context_.recalled(digest, target, [&] { return compare_builds(source, target); });
}

bool BarePeople::compare_builds(const std::string& source, const std::string& target) {
  // Grown people are well within this of one another, and a cartoon is far outside it.
  constexpr double kOtherBuild = 1.5;
  const Found& from = find(source, job_.correspond.source_parts);
  if (from.person() == nullptr) return false;
  const Found& to = find(target, job_.correspond.target_parts);
  if (to.person() == nullptr || same_faces(*from.mesh, *to.mesh)) return false;
  return !std::ranges::equal(
      proportions_of(from.person()->physique), proportions_of(to.person()->physique),
      [](double a, double b) { return std::max(a, b) < kOtherBuild * std::min(a, b); });
}

std::optional<Asset> BarePeople::traced_motion(const std::string& source) {
  const Found& found = find(source, job_.correspond.source_parts);
  if (found.person() == nullptr) return {};
  const std::shared_ptr<const Mesh>& mesh = found.mesh;
  AnimationReader poses({job_.poses.begin(), job_.poses.end()}, read_options(job_, false, *mesh));
  if (poses.is_blendshapes()) return {};
  context_.note(poses.notes());
  Asset asset = found.person()->rigged({.mesh = *mesh, .units = io::units_of(*mesh, {})},
                                       {rigging::stock_person(), {}, "skeleton"}, {});
  const Figure figure(asset, {}, "source");
  const skinning::Armature armature(asset, skinning::Joints::kHinged, &figure);
  const Device device(
      context_.choose(skinning::Poser::workload(mesh->vertex_count(), armature.size(), poses.frame_count())));
  constexpr std::size_t kChunkPoints = 2'000'000;
  skinning::Motion motion;
  while (poses.frames_left() > 0) {
    const Animation chunk = poses.read(kChunkPoints / mesh->vertex_count() + 1);
    if (motion.keys.empty() && std::ranges::none_of(poses.notes(), is_about_axes)) {
      context_.note(quarter_turn_notes(chunk.view(), job_.poses[0], mesh->positions, mesh->name));
    }
    const skinning::Motion part =
        fit_motion(armature, skinning::Frames::of(chunk.view(), mesh->vertex_count()), {}, device);
    motion.keys.insert(motion.keys.end(), part.keys.begin(), part.keys.end());
    context_.progress(poses.frame_count() - poses.frames_left(), poses.frame_count());
  }
  const skinning::MotionWriter writer(asset, armature, motion, nullptr);
  std::size_t first = 0;
  for (const NamedClip& named : poses.clips()) {
    const double fps = context_.write_options(poses.fps().value_or(kDefaultFps)).fps;
    move_travel_to_root(figure, asset.clips.emplace_back(writer.clip(named, first, fps)));
    first += named.frames;
  }
  return asset;
}

}  // namespace pliant::jobs
