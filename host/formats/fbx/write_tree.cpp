// FBX leaves much of a rig's meaning to its importers, which differ. This keeps a tree to what they share.

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "formats/fbx/write.hpp"
#include "rig/clips.hpp"
#include "rig/joints.hpp"
#include "rig/objects.hpp"

namespace pliant::io::fbx::out {
namespace {

/// Whether a track holds what the asset has at rest, as nearly as the floats of a file can.
bool stays_at_rest(const Track& track, const Asset& asset) {
  constexpr double kRounding = 1e-7;
  if (rig::moves(track)) return false;
  const std::array<double, 4> value = rig::value_at(track, 0);
  const std::array<double, 4> rest =
      track.property == Track::Property::kWeight
          ? std::array<double, 4>{asset.blendshapes[track.target].weight}
          : rig::numbers_of(asset.skeleton.joints[track.target].rest, track.property);
  double size = 0;
  double gap = 0;
  for (std::size_t i = 0; i < Track::width_of(track.property); ++i) {
    size = std::max(size, std::abs(rest[i]));
    gap = std::max(gap, std::abs(value[i] - rest[i]));
  }
  return gap <= kRounding * size;
}

/// Exporters key every node. A track that holds its rest stays if another clip changes the same thing, so
/// that a player who switches takes is not left with the last one's value.
void drop_idle_tracks(Asset& asset) {
  std::set<std::pair<Index, Track::Property>> driven;
  for (const Clip& clip : asset.clips) {
    for (const Track& track : clip.tracks) {
      if (!stays_at_rest(track, asset)) driven.emplace(track.target, track.property);
    }
  }
  for (Clip& clip : asset.clips) {
    std::erase_if(clip.tracks,
                  [&](const Track& track) { return !driven.contains({track.target, track.property}); });
  }
}

/// What is around a joint.
struct Surroundings {
  bool has_keys = false;
  /// It and all above it stay at the scene's origin.
  bool is_at_origin = false;
  bool has_children = false;
  /// Some child has other axes than its own, at rest or in a clip.
  bool has_turned_child = false;
  bool has_bone_child = false;
  bool has_bone_below = false;
};

std::vector<Surroundings> surroundings_of(const Asset& asset) {
  const std::vector<Joint>& joints = asset.skeleton.joints;
  std::vector<Surroundings> all(joints.size());
  for (const Clip& clip : asset.clips) {
    for (const Track& track : clip.tracks) {
      if (track.property == Track::Property::kWeight) continue;
      all[track.target].has_keys = true;
      const Index parent = joints[track.target].parent;
      if (parent != kNoIndex && track.property == Track::Property::kRotation) {
        all[parent].has_turned_child = true;
      }
    }
  }
  for (std::size_t j = 0; j < joints.size(); ++j) {
    all[j].is_at_origin = !all[j].has_keys && joints[j].rest == Transform{} &&
                          (joints[j].parent == kNoIndex || all[joints[j].parent].is_at_origin);
  }
  for (std::size_t j = joints.size(); j-- > 0;) {
    if (joints[j].parent == kNoIndex) continue;
    Surroundings& parent = all[joints[j].parent];
    parent.has_children = true;
    parent.has_turned_child |= joints[j].rest.rotation.v != Vec3{};
    parent.has_bone_child |= joints[j].is_bone;
    parent.has_bone_below |= joints[j].is_bone || all[j].has_bone_below;
  }
  return all;
}

/// Blender makes an armature of the topmost node that has a bone for a child, and bones of all that lies
/// between that and any bone below. This is that node for each of those, and the joint itself for any other.
std::vector<Index> armature_nodes(const Skeleton& skeleton, const std::vector<Surroundings>& around) {
  const std::vector<Joint>& joints = skeleton.joints;
  const bool scene_is_one = std::ranges::any_of(
      joints, [](const Joint& joint) { return joint.is_bone && joint.parent == kNoIndex; });
  std::vector<Index> armatures(joints.size());
  for (Index j = 0; j < joints.size(); ++j) {
    const Index parent = joints[j].parent;
    const bool is_within =
        parent == kNoIndex ? scene_is_one : armatures[parent] != parent || around[parent].has_bone_child;
    const bool is_bone = is_within && (joints[j].is_bone || around[j].has_bone_below);
    armatures[j] = !is_bone ? j : parent == kNoIndex ? kNoIndex : armatures[parent];
  }
  return armatures;
}

/// Maya moves a skinned mesh by its node as well as by its bones. Blender ignores the keys of a mesh that
/// hangs in an armature, and cannot make one object both a mesh and an armature.
void place_objects(Asset& asset) {
  const std::vector<Surroundings> around = surroundings_of(asset);
  std::vector<Joint>& joints = asset.skeleton.joints;
  const auto add_node = [&](MeshObject& object, Index parent) {
    joints.push_back({joints[object.joint].name + "_mesh", parent, {}, false});
    object.joint = static_cast<Index>(joints.size() - 1);
  };
  for (MeshObject& object : asset.objects) {
    const Surroundings& own = around[object.joint];
    const Index parent = joints[object.joint].parent;
    const bool is_bone = joints[object.joint].is_bone;
    if (!rig::is_skinned(asset, object)) {
      const bool in_armature =
          parent != kNoIndex && (joints[parent].is_bone || around[parent].has_bone_below);
      if (is_bone || own.has_bone_below || (own.has_keys && in_armature)) add_node(object, object.joint);
    } else if (own.has_children || own.has_keys) {
      add_node(object, kNoIndex);
    } else if (!own.is_at_origin) {
      joints[object.joint].parent = kNoIndex;
      joints[object.joint].rest = {};
    }
  }
}

/// `kNoIndex` stands for the scene.
Index common_ancestor(const std::vector<Joint>& joints, Index a, Index b) {
  while (a != b && a != kNoIndex && b != kNoIndex) {
    Index& later = a > b ? a : b;
    later = joints[later].parent;
  }
  return a == b ? a : kNoIndex;
}

/// Blender gives a skin one armature, so the nodes between the several that it may have become bones.
void join_armatures(Asset& asset) {
  const Binding& binding = asset.binding;
  std::vector<Joint>& joints = asset.skeleton.joints;
  const std::vector<Index> holders = armature_nodes(asset.skeleton, surroundings_of(asset));
  for (const MeshObject& object : asset.objects) {
    std::vector<Index> own;
    for (std::size_t v = object.first_vertex; v < object.end_vertex; ++v) {
      for (const Binding::Influence& influence : binding.of(v)) {
        const Index holder = holders[binding.binds[influence.bind].joint];
        if (std::ranges::find(own, holder) == own.end()) own.push_back(holder);
      }
    }
    if (own.size() < 2) continue;
    Index top = own[0];
    for (const Index holder : own) top = common_ancestor(joints, top, holder);
    for (Index j : own) {
      for (; j != top; j = joints[j].parent) joints[j].is_bone = true;
    }
  }
}

/// Blender misplaces an object that has keys and hangs from a bone, so it becomes a bone too.
void adopt_moving_props(Asset& asset) {
  const std::vector<Surroundings> around = surroundings_of(asset);
  const std::vector<Index> armatures = armature_nodes(asset.skeleton, around);
  std::vector<Joint>& joints = asset.skeleton.joints;
  for (std::size_t j = 0; j < joints.size(); ++j) {
    const Index parent = joints[j].parent;
    if (parent == kNoIndex || !around[j].has_keys || around[j].has_bone_below) continue;
    joints[j].is_bone |= joints[parent].is_bone || armatures[parent] != parent;
  }
}

/// For each joint, by how much its axes are longer in the bind pose than its armature's. The three are one
/// number where they would otherwise shear a child.
std::vector<Vec3> bind_scales(const Asset& asset) {
  constexpr double kRounding = 1e-5;
  const std::vector<Joint>& joints = asset.skeleton.joints;
  const std::vector<Surroundings> around = surroundings_of(asset);
  const std::vector<Index> armatures = armature_nodes(asset.skeleton, around);
  const std::vector<Affine> bound = rig::bind_matrices(asset);
  std::vector<Vec3> scales(joints.size(), {1, 1, 1});
  for (Index j = 0; j < joints.size(); ++j) {
    if (armatures[j] == j) continue;
    const Mat3 outside = armatures[j] == kNoIndex ? Mat3{} : bound[armatures[j]].linear;
    const Mat3 axes = transpose(inverse(outside) * bound[j].linear);
    const double mean = std::cbrt(determinant(axes));
    const Vec3 scale = around[j].has_turned_child
                           ? Vec3{mean, mean, mean}
                           : std::copysign(1, mean) * Vec3{norm(axes.x), norm(axes.y), norm(axes.z)};
    if (std::isnormal(mean) && norm(scale - scales[j]) > kRounding) scales[j] = scale;
  }
  return scales;
}

/// Blender's bones have no scale at rest, and it does not make up for one that they were bound with. So each
/// bone passes that scale on to what it holds.
void unscale_bones(Asset& asset) {
  const std::vector<Vec3> scales = bind_scales(asset);
  std::vector<Joint>& joints = asset.skeleton.joints;
  const auto factor_of = [&](Index j, Track::Property property) {
    const Vec3 above = joints[j].parent == kNoIndex ? Vec3{1, 1, 1} : scales[joints[j].parent];
    if (property == Track::Property::kTranslation) return above;
    return Vec3{above.x / scales[j].x, above.y / scales[j].y, above.z / scales[j].z};
  };
  for (Index j = 0; j < joints.size(); ++j) {
    Transform& rest = joints[j].rest;
    rest.translation = scaling_by(factor_of(j, Track::Property::kTranslation)) * rest.translation;
    rest.scale = scaling_by(factor_of(j, Track::Property::kScale)) * rest.scale;
  }
  for (Binding::Bind& bind : asset.binding.binds) {
    bind.inverse_bind = Affine{scaling_by(scales[bind.joint])} * bind.inverse_bind;
  }
  for (Clip& clip : asset.clips) {
    for (Track& track : clip.tracks) {
      if (Track::width_of(track.property) != 3) continue;
      const Vec3 factor = factor_of(track.target, track.property);
      for (std::size_t i = 0; i < track.values.size(); ++i) {
        track.values[i] *= factor[static_cast<int>(i % 3)];
      }
    }
  }
}

}  // namespace

Asset arranged(const Asset& asset, std::string_view file, Notes& notes) {
  Asset result = rig::regularized(asset);
  drop_idle_tracks(result);
  adopt_moving_props(result);
  place_objects(result);
  join_armatures(result);
  unscale_bones(result);
  std::vector<std::string> names = rig::unique_names(result.skeleton);
  for (std::size_t j = 0; j < names.size(); ++j) result.skeleton.joints[j].name = std::move(names[j]);
  for (Clip& clip : std::exchange(result.clips, {})) {
    rig::add_clip(result.clips, std::move(clip), file, notes);
  }
  return result;
}

}  // namespace pliant::io::fbx::out
