#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/fbx/write_element.hpp"
#include "pliant/asset.hpp"

// The parts of the FBX writer. Those that add to a graph leave it to `write_fbx` to name the file.

namespace pliant::io::fbx::out {

/// An object's number in the file.
using Id = std::int64_t;
inline constexpr Id kSceneRoot = 0;

/// A file's objects, and the connections between them.
struct Graph {
  struct Added {
    Id id;
    Element& record;
  };

  /// `kind` names the record, and `family` is what follows the name in its label.
  Added add(std::string_view kind, std::string_view family, std::string_view name,
            std::string_view type = {});
  /// With a property, the member drives just that.
  void connect(Id member, Id owner, std::string_view property = {});

  Element objects;
  Element connections;
  /// Of each kind.
  std::map<std::string_view, std::int32_t> counts;
  Id object_count = 0;
};

/// A name and its family, as a binary file joins them.
std::string label_of(std::string_view name, std::string_view family);

/// An asset that plays the same and is `rig::regularized`, in a form that importers agree on:
/// - An object with a skin is on a node without children that stays at the scene's origin.
/// - Any other object's node has no bone below it, and has no keys if it hangs in an armature.
/// - The bones of one skin are in one armature, and so is whatever has keys and hangs from a bone.
/// - In the bind pose, bones have their armature's scale.
/// - No two joints and no two clips have one name.
Asset arranged(const Asset& asset, std::string_view file, Notes& notes);

/// Adds the materials that faces have, with their textures. Returns their ids by name.
std::map<std::string, Id> add_materials(Graph& graph, const Mesh& mesh, Notes& notes);
/// What a texture calls one of a mesh's UV sets.
std::string uv_set_name(std::size_t set);

/// What takes can drive.
struct Targets {
  /// For each joint.
  std::vector<Id> nodes;
  /// For each blendshape.
  std::vector<Id> channels;
};

/// Adds each object's polygons, materials, skin and blendshapes to its node. Returns the blendshapes' ids.
std::vector<Id> add_meshes(Graph& graph, const Asset& asset, const std::vector<Id>& nodes, Notes& notes);

/// The degrees about x, then y, then z that make a rotation. Of all that do, the nearest to `near`.
Vec3 angles_of(const Quaternion& rotation, const Vec3& near = {});
/// What a joint's angles are measured from. A bone's are zero at rest, far from where two of its axes lock.
inline Quaternion pre_rotation(const Joint& joint) {
  return joint.is_bone ? joint.rest.rotation : Quaternion{};
}

/// A file has one rate for all its takes: the highest that a clip has.
double rate_of(const std::vector<Clip>& clips);
std::int64_t ticks_in(double seconds);
void add_takes(Graph& graph, const Asset& asset, const Targets& targets);

}  // namespace pliant::io::fbx::out
