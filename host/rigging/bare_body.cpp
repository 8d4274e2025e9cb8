#include "rigging/bare_body.hpp"

#include <algorithm>
#include <numeric>

#include "anatomy/face.hpp"
#include "core/fail.hpp"
#include "core/similarity.hpp"
#include "mesh/body_alone.hpp"
#include "mesh/name.hpp"
#include "mesh/parts.hpp"
#include "mesh/require_faces.hpp"
#include "mesh/triangulate.hpp"
#include "rig/objects.hpp"
#include "rigging/corrections.hpp"
#include "rigging/stock.hpp"

namespace pliant::rigging {
namespace {

/// Engines take four, and a lighter weight moves nothing that can be seen.
constexpr std::size_t kInfluences = 4;
constexpr float kLightest = 0.01F;

/// The figure's bones, and whatever they hang from.
std::vector<Index> joints_to_keep(const retargeting::Body& body) {
  const std::vector<Joint>& joints = body.skeleton.joints;
  std::vector<char> is_kept(joints.size());
  for (const Index own : body.order) {
    for (Index j = own; j != kNoIndex && is_kept[j] == 0; j = joints[j].parent) is_kept[j] = 1;
  }
  std::vector<Index> kept;
  for (Index j = 0; j < joints.size(); ++j) {
    const Index parent = joints[j].parent;
    // Beside the armature there may be another character's.
    if (joints[j].is_bone && parent != kNoIndex && is_kept[parent] != 0 &&
        (joints[parent].is_bone || body.others == 0)) {
      is_kept[j] = 1;
    }
    if (is_kept[j] != 0) kept.push_back(j);
  }
  return kept;
}

/// Gives the character these joints, bound as they rest. Returns each of the figure's joints' new index.
std::vector<Index> add_skeleton(const retargeting::Body& like, const retargeting::Transforms& pose,
                                const Similarity& to_mesh, Asset& character) {
  std::vector<Index> numbers(pose.size(), kNoIndex);
  for (const Index j : joints_to_keep(like)) {
    const Joint& joint = like.skeleton.joints[j];
    const auto [x, y, z] = pose[j].scale;
    // Its clips' translations then have the units that they had. An uneven scale would shear the limbs.
    const double size = std::cbrt(std::abs(x * y * z)) / character.units.meters;
    const Vec3 scale =
        (size > 0 ? size : 1) * Vec3{std::copysign(1.0, x), std::copysign(1.0, y), std::copysign(1.0, z)};
    const Affine world{to_mesh.rotation * pose[j].rotation.matrix() * scaling_by(scale),
                       to_mesh(pose[j].translation)};
    const Index parent = joint.parent == kNoIndex ? kNoIndex : numbers[joint.parent];
    numbers[j] = static_cast<Index>(character.skeleton.joints.size());
    character.skeleton.joints.push_back(
        {joint.name, parent,
         Transform::of(parent == kNoIndex ? world : character.binding.binds[parent].inverse_bind * world),
         joint.is_bone});
    character.binding.binds.push_back({numbers[j], inverse(world)});
  }
  return numbers;
}

/// The heaviest few, less the weight of the next, so that none drops out with a jump.
std::vector<Binding::Influence> influences_of(const Paint& paint, Index node) {
  const std::span<const float> weights = paint.of(node);
  std::vector<std::size_t> order(weights.size());
  std::iota(order.begin(), order.end(), 0);
  const std::size_t count = std::min(kInfluences, order.size() - 1);
  std::ranges::partial_sort(order, order.begin() + static_cast<std::ptrdiff_t>(count) + 1, std::greater(),
                            [&](std::size_t k) { return weights[k]; });
  const float cut = std::max(weights[order[count]], kLightest);
  std::vector<Binding::Influence> influences;
  double sum = 0;
  for (const std::size_t k : std::span(order).first(count)) {
    if (weights[k] > cut) {
      sum += influences.emplace_back(Binding::Influence{paint.joints[k], weights[k] - cut}).weight;
    }
  }
  if (influences.empty()) return {{paint.joints[order[0]], 1}};
  for (Binding::Influence& influence : influences) influence.weight /= sum;
  return influences;
}

/// Binds only joints that hold something, or are bones.
void drop_idle_binds(Asset& character) {
  std::vector<Binding::Bind>& binds = character.binding.binds;
  std::vector<char> holds(binds.size());
  for (const Binding::Influence& influence : character.binding.influences) holds[influence.bind] = 1;
  std::erase_if(binds, [&](const Binding::Bind& bind) {
    return holds[bind.joint] == 0 && !character.skeleton.joints[bind.joint].is_bone;
  });
  for (Binding::Influence& influence : character.binding.influences) {
    influence.bind = static_cast<Index>(
        std::ranges::lower_bound(binds, influence.bind, {}, &Binding::Bind::joint) - binds.begin());
  }
}

/// Leaves the character its meshes, each on a node of its own at the origin, and its blendshapes' clips.
void strip_rig(const Skeleton& old, Asset& character) {
  for (MeshObject& object : character.objects) {
    character.skeleton.joints.push_back({.name = old.joints[object.joint].name, .is_bone = false});
    object.joint = static_cast<Index>(character.skeleton.joints.size() - 1);
    object.inverse_bind = {};
  }
  const std::size_t clips = character.clips.size();
  for (Clip& clip : character.clips) {
    std::erase_if(clip.tracks, [](const Track& track) { return track.property != Track::Property::kWeight; });
  }
  std::erase_if(character.clips, [](const Clip& clip) { return clip.tracks.empty(); });
  if (clips > character.clips.size()) {
    character.mesh.notes.emplace_back(fmt::format(
        "{}: {} of its old joints cannot play on the new ones; pliant transfer carries a clip over",
        name_of(character.mesh, "mesh"), counted(clips - character.clips.size(), "clip")));
  }
}

/// A warning if nothing says which way it faces.
Note describe(const std::string& name, const anatomy::Physique& body, std::span<const Hold> holds) {
  const auto axis_of = [](const Vec3& way) {
    const int axis = std::ranges::max({0, 1, 2}, {}, [&](int k) { return std::abs(way[k]); });
    return fmt::format("{}{}", way[axis] > 0 ? '+' : '-', "xyz"[axis]);
  };
  const std::string front = axis_of(body.placing.rotation.z);
  const std::string kind = body.is_person
                               ? fmt::format("a person with {} on a hand",
                                             counted(body.arms.value()[0].hand.fingers.size(), "finger"))
                               : fmt::format("a creature on {} legs", 2 * body.legs.size());
  const bool is_guess = !body.shows_front && front != "+z" && front != "-y";
  return {fmt::format(
              "{}: it is taken for {}, with {} up and its front at {}, and {}{}", name, kind,
              axis_of(body.placing.rotation.y), front,
              counted(std::ranges::count(holds, true, &Hold::is_hard), "hard piece"),
              is_guess ? "; its shape does not show its front, so turn it to face +z if that is wrong" : ""),
          is_guess};
}

}  // namespace

std::optional<BareBody> BareBody::find(const Mesh& mesh, std::span<const char> wanted) {
  std::string_view obstacle;
  return find(mesh, wanted, obstacle);
}

std::optional<BareBody> BareBody::find(const Mesh& mesh, std::span<const char> wanted,
                                       std::string_view& obstacle) {
  const std::string name = name_of(mesh, "mesh");
  require_faces(name, mesh.face_count());
  if (mesh.vertex_count() > kMaxRiggedVertices) return {};
  const BodyAlone alone(mesh, wanted, {});
  BareBody body;
  body.is_scenery_.assign(mesh.vertex_count(), 1);
  for (Index v = 0; v < alone.mesh().vertex_count(); ++v) body.is_scenery_[alone.whole_vertex(v)] = 0;
  std::vector<Triangle> triangles = triangulate(mesh);
  std::erase_if(triangles, [&](const Triangle& triangle) { return body.is_scenery_[triangle[0]] != 0; });
  Surface& surface = body.surface = make_surface(name, mesh.positions, triangles, Weld::kAll);
  if (surface.piece_count == 1 && anatomy::is_mask(anatomy::SkinPiece(surface, 0))) {
    obstacle = "it is an open sheet";
    return {};
  }
  std::optional<anatomy::Physique> physique = anatomy::find_physique(surface, obstacle);
  if (!physique) return {};
  body.physique = std::move(*physique);
  std::ranges::transform(surface.positions, surface.positions.begin(), body.physique.placing);
  surface.bounds = {};
  surface.bounds.add(surface.positions);
  orient_outward(surface);
  return body;
}

BareBody BareBody::require(const Asset& character, const std::vector<std::string>& parts) {
  const std::string name = name_of(character.mesh, "mesh");
  if (character.mesh.vertex_count() > kMaxRiggedVertices) {
    fail("{}: its {} vertices are past the limit of {} for rigging", name, character.mesh.vertex_count(),
         kMaxRiggedVertices);
  }
  require_faces(name, character.mesh.face_count());
  std::vector<char> wanted = faces_of_parts(character.mesh, parts, "mesh");
  for (const MeshObject& object :
       std::span(character.objects).first(rig::has_hidden(character) ? character.objects.size() : 0)) {
    if (object.is_hidden) std::fill(wanted.begin() + object.first_face, wanted.begin() + object.end_face, 0);
  }
  if (std::ranges::count(wanted, 1) == 0) fail("{}: those parts are all hidden", name);
  if (std::ranges::count(wanted, 0) == 0) wanted.clear();
  std::string_view obstacle;
  std::optional<BareBody> body = find(character.mesh, wanted, obstacle);
  if (!body) {
    fail(
        "{}: no body was found to put a skeleton into, as {}; a person has to stand with arms and legs "
        "spread, as in a T or an A{}",
        name, obstacle,
        character.mesh.parts.size() > 1 && parts.empty()
            ? "; if it holds more than one character, name the parts of one"
            : "");
  }
  return std::move(*body);
}

std::optional<Asset> BareBody::stock() const {
  if (physique.is_person) return stock_person();
  return physique.legs.size() == 2 ? std::optional(stock_quadruped()) : std::nullopt;
}

Asset BareBody::rigged(Asset character, const retargeting::Figure& like, const RigOptions& options) const {
  for (const std::string& part : options.rigid_parts) {
    if (std::ranges::count(options.soft_parts, part) > 0) {
      fail("{} cannot be both a rigid part and a soft one", part);
    }
  }
  const Mesh& mesh = character.mesh;
  const std::string name = name_of(mesh, "mesh");
  const RigCorrections& corrections = options.corrections;
  const Fitting fitting(like, physique, name,
                        moves_of(corrections, like.body.skeleton, surface, physique.placing, name));
  const Paint paint = paint_weights(surface, physique, fitting.strands);
  std::vector<Hold> holds = find_holds(surface, physique, fitting.strands, paint);
  std::vector<Vec3> placed(mesh.vertex_count());
  std::ranges::transform(mesh.positions, placed.begin(), physique.placing);
  const std::vector<Index> nodes = nearest_nodes(surface, placed);
  for (const auto& [parts, is_hard] : {std::pair(&options.rigid_parts, true), {&options.soft_parts, false}}) {
    const std::vector<char> faces = faces_of_parts(mesh, *parts, "mesh");
    for (std::size_t f = 0; !parts->empty() && f < faces.size(); ++f) {
      if (faces[f] != 0) holds[surface.piece_of[nodes[mesh.face(f)[0]]]].is_hard = is_hard;
    }
  }
  correct_holds(corrections, character, nodes, surface, holds);

  rig::ensure_objects(character);
  const Skeleton old = std::exchange(character.skeleton, {});
  Binding& binding = character.binding = {.starts = {0}};
  const std::vector<Index> numbers =
      add_skeleton(like.body, fitting.pose, inverse(physique.placing), character);
  const auto scenery = static_cast<Index>(binding.binds.size());
  if (std::ranges::count(is_scenery_, 1) > 0 || std::ranges::any_of(holds, &Hold::is_scenery)) {
    character.skeleton.joints.push_back({.name = "Scenery"});
    binding.binds.push_back({scenery});
  }
  for (Index v = 0; v < nodes.size(); ++v) {
    const Hold& hold = holds[surface.piece_of[nodes[v]]];
    if (const bool stays = is_scenery_[v] != 0 || hold.is_scenery; stays || hold.is_hard) {
      binding.influences.push_back({stays ? scenery : numbers[hold.joint], 1});
    } else {
      for (const auto& [joint, weight] : influences_of(paint, nodes[v])) {
        binding.influences.push_back({numbers[joint], weight});
      }
    }
    binding.starts.push_back(binding.influences.size());
  }
  character.mesh.notes.push_back(describe(name, physique, holds));
  drop_idle_binds(character);
  strip_rig(old, character);
  return character;
}

std::vector<char> BareBody::find_gear(std::span<const Index> spared) const {
  std::vector<char> is_gear(surface.node_of.size());
  const std::optional<Asset> skeleton = stock();
  if (!skeleton || surface.piece_count == 1) return is_gear;
  const Fitting fitting(retargeting::Figure(*skeleton, {}, "skeleton"), physique, "");
  std::vector<Hold> holds =
      find_holds(surface, physique, fitting.strands, paint_weights(surface, physique, fitting.strands));
  for (const Index v : spared) {
    if (surface.node_of[v] != kNoIndex) holds[surface.piece_of[surface.node_of[v]]].is_gear = false;
  }
  for (Index v = 0; v < is_gear.size(); ++v) {
    is_gear[v] =
        surface.node_of[v] != kNoIndex && holds[surface.piece_of[surface.node_of[v]]].is_gear ? 1 : 0;
  }
  return is_gear;
}

}  // namespace pliant::rigging
