// GLB output of an asset, or of a crowd of them.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "files/bytes.hpp"
#include "formats/formats.hpp"
#include "formats/gltf/clip_writer.hpp"
#include "formats/gltf/original.hpp"
#include "formats/gltf/scene.hpp"
#include "formats/gltf/skin_writer.hpp"
#include "formats/names.hpp"
#include "rig/objects.hpp"
#include "rig/rounding.hpp"

namespace pliant::io {
namespace gltf {
namespace {

/// A new joint for an object to show its mesh at.
void move_to_own_joint(Asset& asset, MeshObject& object, Index parent, const Vec3& translation) {
  std::vector<Joint>& joints = asset.skeleton.joints;
  Joint joint{joints[object.joint].name + "_mesh", parent, {translation}, false};
  object.joint = static_cast<Index>(joints.size());
  joints.push_back(std::move(joint));
}

/// Regularized, and with what floats or glTF's rules would spoil put right.
Asset prepared(const Asset& given) {
  Asset asset = rig::regularized(rig::has_hidden(given) ? rig::shown_part(given) : given);
  const std::vector<Affine> world = asset.skeleton.world();
  std::vector<Affine> maps(asset.objects.size());
  for (std::size_t o = 0; o < maps.size(); ++o) {
    MeshObject& object = asset.objects[o];
    if (rig::is_skinned(asset, object)) {
      // A node that mirrors would turn its faces round, though a skin ignores it otherwise.
      if (determinant(world[object.joint].linear) < 0) move_to_own_joint(asset, object, kNoIndex, {});
      continue;
    }
    const std::span points =
        std::span(asset.mesh.positions).subspan(object.first_vertex, object.end_vertex - object.first_vertex);
    if (const Vec3 origin = points.empty() ? Vec3{} : rig::origin_for(points); origin != Vec3{}) {
      move_to_own_joint(asset, object, object.joint, origin);
      maps[o].translation = -origin;
    }
  }
  rig::move_points(asset, maps);
  return asset;
}

/// An asset's meshes and skins in a GLB, where any number of trees of nodes may show them.
class Model {
 public:
  /// `name` stands for that of an object whose joint has none.
  Model(Builder& builder, const Asset& asset, Materials* materials, const std::string& name, Notes& notes)
      : builder_(builder), asset_(prepared(asset)), shapes_(rig::shapes_by_object(asset_)) {
    SkinWriter skins(builder, asset_);
    for (std::size_t o = 0; o < asset_.objects.size(); ++o) add_object(o, skins, materials, name, notes);
    skins_ = skins.skins();
    if (skins.most_influences() > 4) {
      notes.push_back(
          remark(fmt::format("{}: a vertex has {} weights, and many players read only the heaviest four",
                             builder.name(), skins.most_influences())));
    }
  }

  [[nodiscard]] const Asset& asset() const { return asset_; }

  /// Adds a node for each joint, and lists the roots. `member` names and places the first, if it is given.
  NodeMap add_nodes(Json& roots, const Crowd::Member* member = nullptr) {
    NodeMap map;
    Json& nodes = builder_.json["nodes"];
    for (const Joint& joint : asset_.skeleton.joints) {
      const bool is_member = member != nullptr && map.joints.empty();
      const std::string name = member == nullptr ? joint.name
                               : is_member       ? member->name
                                                 : member->name + '_' + joint.name;
      Json node = name.empty() ? Json::object() : Json{{"name", stored_name(name)}};
      set_transform(node, is_member ? member->placement : joint.rest);
      map.joints.push_back(static_cast<Index>(builder_.add("nodes", std::move(node))));
      (joint.parent == kNoIndex ? roots : nodes[map.joints[joint.parent]]["children"])
          .push_back(map.joints.back());
    }
    const std::size_t first_skin = builder_.json.contains("skins") ? builder_.json["skins"].size() : 0;
    for (const SkinWriter::Skin& skin : skins_) add_skin(skin, map);
    for (std::size_t o = 0; o < objects_.size(); ++o) {
      const std::size_t node = map.joints[asset_.objects[o].joint];
      std::vector<std::size_t> meshes = objects_[o].meshes;
      // gltfpack fails on morph targets that several skins share. The copy has the same arrays.
      if (is_shown_ && !shapes_[o].empty()) {
        for (std::size_t& mesh : meshes) mesh = builder_.add("meshes", builder_.json["meshes"][mesh]);
      }
      if (const std::optional<std::size_t> skin = objects_[o].skin) nodes[node]["skin"] = first_skin + *skin;
      if (objects_.size() > 1) nodes[node]["extras"][kObjectNumber] = o;
      map.objects.push_back(meshes.empty() ? meshes : show_meshes(builder_, node, meshes));
    }
    is_shown_ = true;
    return map;
  }

 private:
  struct Object {
    std::vector<std::size_t> meshes;
    std::optional<std::size_t> skin;
  };

  void add_object(std::size_t index, SkinWriter& skins, Materials* materials, const std::string& name,
                  Notes& notes) {
    const MeshObject& object = asset_.objects[index];
    Object& added = objects_.emplace_back();
    if (object.first_vertex == object.end_vertex) return;
    Mesh mesh = rig::mesh_of(asset_.mesh, object);
    const std::span<const Index> corner_normals =
        asset_.normals.empty()
            ? std::span<const Index>()
            : std::span(asset_.corner_normals)
                  .subspan(asset_.mesh.face_offsets[object.first_face], mesh.corners.size());
    if (mesh.corner_smoothing.empty()) {
      for (const Index normal : corner_normals) {
        mesh.corner_smoothing.push_back(smoothing_label(asset_.normals[normal]));
      }
    }
    std::vector<float> floats(3 * mesh.vertex_count());
    for (std::size_t i = 0; i < floats.size(); ++i) {
      floats[i] = to_float32(mesh.positions[i / 3][static_cast<int>(i % 3)], builder_.name());
    }
    MeshWriter writer(builder_, mesh, {shapes_[index].size(), builder_.step_of(floats), true});
    // For each of the writer's normals, the asset's.
    std::vector<Index> sources(corner_normals.empty() ? 0 : writer.normals().count());
    for (std::size_t c = 0; c < corner_normals.size(); ++c) {
      sources[writer.normals().of_corner()[c]] = corner_normals[c];
    }
    std::vector<Vec3> normals(sources.size());
    std::ranges::transform(sources, normals.begin(), [&](Index n) { return asset_.normals[n]; });
    writer.add_base(mesh.positions, {}, normals);
    if (rig::is_skinned(asset_, object)) added.skin = skins.add(object, writer);
    add_blendshapes(index, sources, writer);

    const std::string& own = asset_.skeleton.joints[object.joint].name;
    added.meshes =
        writer.commit(stored_name(name.empty() ? own : name), mesh.corners.empty() ? nullptr : materials);
    writer.add_notes(notes);
  }

  void add_blendshapes(std::size_t object, std::span<const Index> normal_sources, MeshWriter& writer) {
    const Normals& normals = writer.normals();
    const Mesh& mesh = normals.mesh();
    const std::vector<Vec3> at_rest =
        shapes_[object].empty() ? std::vector<Vec3>() : normals.compute(mesh.positions);
    std::vector<std::string> names;
    std::vector<double> weights;
    MeshWriter::Values values;
    for (const Index s : shapes_[object]) {
      const Blendshape& shape = asset_.blendshapes[s];
      names.push_back(shape.name);
      weights.push_back(shape.weight);
      std::vector<float> offsets(3 * mesh.vertex_count());
      std::vector<Vec3> moved = mesh.positions;
      for (std::size_t i = 0; i < shape.points.indices.size(); ++i) {
        const std::size_t v = shape.points.indices[i] - asset_.objects[object].first_vertex;
        moved[v] += shape.points.values[i];
        for (int a = 0; a < 3; ++a) {
          offsets[3 * v + a] = to_float32(shape.points.values[i][a], builder_.name());
        }
      }
      std::vector<Vec3> turns(at_rest.size());
      if (shape.normals.indices.empty()) {
        std::ranges::transform(normals.compute(moved), at_rest, turns.begin(), std::minus());
      } else {
        std::vector<Vec3> given(asset_.normals.size());
        for (std::size_t i = 0; i < shape.normals.indices.size(); ++i) {
          given[shape.normals.indices[i]] = shape.normals.values[i];
        }
        std::ranges::transform(normal_sources, turns.begin(), [&](Index n) { return given[n]; });
      }
      writer.spread(offsets, turns, values);
      writer.add_target(values, builder_.step_of(values.positions));
    }
    // Shapes that were fitted to frames have none.
    if (std::ranges::all_of(names, &std::string::empty)) names.clear();
    writer.name_targets(std::move(names), {}, std::move(weights));
  }

  void add_skin(const SkinWriter::Skin& skin, const NodeMap& map) {
    Json json{{"joints", Json::array()}};
    for (const Index joint : skin.joints) json["joints"].push_back(map.joints[joint]);
    if (skin.inverse_binds) json["inverseBindMatrices"] = *skin.inverse_binds;
    // The nearest joint that is above all the others, or among them. Parents come first.
    const std::vector<Joint>& joints = asset_.skeleton.joints;
    std::set<Index> tops(skin.joints.begin(), skin.joints.end());
    while (tops.size() > 1 && *tops.rbegin() != kNoIndex) {
      tops.insert(joints[tops.extract(*tops.rbegin()).value()].parent);
    }
    if (const Index top = *tops.rbegin(); top != kNoIndex) {
      // Blender takes the inverse binds to start from that node, or from its parent if it is a joint.
      Index j = std::ranges::find(skin.joints, top) == skin.joints.end() ? top : joints[top].parent;
      while (j != kNoIndex && joints[j].rest == Transform{}) j = joints[j].parent;
      if (j == kNoIndex) json["skeleton"] = map.joints[top];
    }
    builder_.add("skins", std::move(json));
  }

  Builder& builder_;
  Asset asset_;
  std::vector<std::vector<Index>> shapes_;
  std::vector<Object> objects_;
  std::vector<SkinWriter::Skin> skins_;
  bool is_shown_ = false;
};

void add_scene(Builder& builder, Json roots, const Units& units, Notes& notes) {
  if (builder.json["nodes"].size() >= kMaxNodes) {
    fail("{}: the nodes are past the limit of {}", builder.name(), kMaxNodes);
  }
  roots = in_metres(builder, std::move(roots), units, notes);
  builder.json["scene"] = builder.add("scenes", {{"nodes", std::move(roots)}});
}

void write_anew(const Asset& asset, Builder& builder, Notes& notes) {
  std::optional<Materials> materials;
  if (!asset.mesh.corners.empty()) materials.emplace(builder, asset.mesh, notes);
  Model model(builder, asset, materials ? &*materials : nullptr, "", notes);
  Json roots = Json::array();
  const NodeMap nodes = model.add_nodes(roots);
  add_scene(builder, std::move(roots), asset.units, notes);
  for (const Clip& clip : model.asset().clips) {
    ClipWriter writer(builder, clip);
    writer.add_tracks(model.asset(), clip, nodes);
    writer.commit();
  }
}

bool is_vrm(const Json& gltf) {
  const JsonView root(gltf, "");
  return extension_of(root, "VRM") || extension_of(root, "VRMC_vrm");
}

void note_losses(const Asset& asset, const Builder& builder, bool is_new, Notes& notes) {
  const auto note = [&](bool applies, std::string_view text) {
    if (applies) notes.emplace_back(fmt::format("{}: {}", builder.name(), text));
  };
  const std::string lost = is_new ? only_in_gltf(asset) : "";
  note(!lost.empty(),
       "the mesh, its skin or the tree of joints is no longer as it was read, which loses " + lost);
  note(io::extension_of(builder.name()) == ".vrm" && !is_vrm(builder.json),
       "the character has no VRM data, so this is a plain GLB, which VRM viewers refuse; name it .glb");
  note(rig::has_hidden(asset),
       "glTF cannot hide a mesh, so the hidden ones are left out; FBX and USD keep them");
  note(std::ranges::any_of(asset.binding.dual_shares, [](double share) { return share > 0; }),
       "glTF has only linear skins, so this one will pinch where its dual quaternions did not");
}

/// Each once, as a file's meshes give the same ones.
Notes distinct(Notes notes) {
  std::set<std::string> seen;
  std::erase_if(notes, [&](const Note& note) { return !seen.insert(note).second; });
  return notes;
}

}  // namespace
}  // namespace gltf

std::string only_in_gltf(const Asset& asset) {
  if (!asset.original) return "";
  const Json& json = asset.original->json;
  std::vector<std::string> things;
  if (json.contains("cameras")) things.emplace_back("cameras");
  if (json.contains("extensions") && json["extensions"].is_object()) {
    for (const auto& [name, value] : json["extensions"].items()) things.push_back("extension " + name);
  }
  return things.empty() ? "" : one_line(fmt::format("its file's {}", fmt::join(things, " and ")));
}

Notes write_glb(const Path& path, const Asset& asset, const AssetOptions& options) {
  gltf::Builder builder(path, options.compress);
  Notes notes;
  const bool is_new = !gltf::fits_original(asset);
  is_new ? gltf::write_anew(asset, builder, notes) : gltf::write_over_original(asset, builder, notes);
  gltf::note_losses(asset, builder, is_new, notes);
  builder.commit();
  return gltf::distinct(std::move(notes));
}

Notes write_glb(const Path& path, const Crowd& crowd, const AssetOptions& options) {
  gltf::Builder builder(path, options.compress);
  Notes notes;
  if (crowd.kinds.size() > 1) builder.share_equal_arrays();
  std::optional<gltf::Materials> materials;
  if (!crowd.kinds[0].mesh.corners.empty()) materials.emplace(builder, crowd.kinds[0].mesh, notes);
  std::vector<gltf::ClipWriter> clips;
  for (const Clip& clip : crowd.members[0].clips) clips.emplace_back(builder, clip);

  /// A member's first node, and in each clip its first channel and the one after its last.
  struct Placed {
    std::size_t node = 0;
    std::vector<std::pair<std::size_t, std::size_t>> channels;
  };
  std::vector<Placed> placed;
  std::vector<std::optional<gltf::Model>> models(crowd.kinds.size());
  Json roots = Json::array();
  for (const Crowd::Member& member : crowd.members) {
    std::optional<gltf::Model>& slot = models[member.kind];
    gltf::Model& model = slot ? *slot
                              : slot.emplace(builder, crowd.kinds[member.kind],
                                             materials ? &*materials : nullptr, member.name, notes);
    const gltf::NodeMap nodes = model.add_nodes(roots, &member);
    Placed own{nodes.joints[0], {}};
    for (std::size_t c = 0; c < clips.size(); ++c) {
      const std::size_t first = clips[c].channel_count();
      if (member.repeats == kNoIndex) {
        clips[c].add_tracks(model.asset(), member.clips[c], nodes);
      } else {
        const Placed& model_place = placed[member.repeats];
        clips[c].repeat(model_place.channels[c].first, model_place.channels[c].second,
                        own.node - model_place.node);
      }
      own.channels.emplace_back(first, clips[c].channel_count());
    }
    placed.push_back(std::move(own));
  }
  gltf::add_scene(builder, std::move(roots), crowd.kinds[0].units, notes);
  for (gltf::ClipWriter& clip : clips) clip.commit();
  builder.commit();
  return gltf::distinct(std::move(notes));
}

}  // namespace pliant::io
