// GLB output that is the asset's own file, with its clips and any further blendshapes.

#include <algorithm>
#include <tuple>

#include "files/bytes.hpp"
#include "formats/gltf/clip_writer.hpp"
#include "formats/gltf/expressions.hpp"
#include "formats/gltf/original.hpp"
#include "formats/gltf/scene.hpp"
#include "formats/names.hpp"
#include "rig/objects.hpp"

namespace pliant::io::gltf {
namespace {

auto geometry_of(const Asset& asset) {
  const Mesh& m = asset.mesh;
  return std::tie(m.positions, m.face_offsets, m.corners, m.uvs, m.corner_uvs, m.extra_uvs,
                  m.corner_smoothing, m.colors, m.face_colors, m.parts, m.appearance, asset.objects,
                  asset.normals, asset.corner_normals, asset.binding);
}

/// Which of the original's clips this one is, apart from its name; or their count.
std::size_t original_of(const Clip& clip, const Original& original) {
  const std::vector<Clip>& clips = original.asset.clips;
  const auto is_same = [&](const Clip& other) {
    return other.duration == clip.duration && other.tracks == clip.tracks;
  };
  auto found = std::ranges::find(clips, clip);
  if (found == clips.end()) found = std::ranges::find_if(clips, is_same);
  return static_cast<std::size_t>(found - clips.begin());
}

/// A matrix with shear became two joints, which a node can stand for only as they were.
bool keeps_joints(const Asset& asset, const Original& original) {
  const std::vector<Joint>& old = original.asset.skeleton.joints;
  if (asset.skeleton.joints.size() < old.size()) return false;
  const std::span joints = std::span(asset.skeleton.joints).first(old.size());
  if (!std::ranges::equal(joints, old, {}, &Joint::parent, &Joint::parent) ||
      !std::ranges::equal(joints, old, {}, &Joint::is_bone, &Joint::is_bone)) {
    return false;
  }
  const auto is_sheared = [&](Index j) {
    return j < old.size() && (original.nodes[j] == kNoIndex ||
                              (old[j].parent != kNoIndex && original.nodes[old[j].parent] == kNoIndex));
  };
  for (const Joint& added : std::span(asset.skeleton.joints).subspan(old.size())) {
    if (added.parent == kNoIndex || (added.parent < old.size() && original.nodes[added.parent] == kNoIndex)) {
      return false;
    }
  }
  for (Index j = 0; j < joints.size(); ++j) {
    if (is_sheared(j) && joints[j].rest != old[j].rest) return false;
  }
  return std::ranges::none_of(asset.clips, [&](const Clip& clip) {
    return std::ranges::any_of(clip.tracks, [&](const Track& track) {
      return track.property != Track::Property::kWeight && is_sheared(track.target);
    });
  });
}

/// Whether the original lacks a blendshape's points.
bool is_new(const Asset& asset, std::size_t shape) {
  const Blendshapes& old = asset.original->asset.blendshapes;
  return shape >= old.size() || asset.blendshapes[shape].points != old[shape].points;
}

bool keeps_blendshapes(const Asset& asset, const Original& original) {
  const Blendshapes& old = original.asset.blendshapes;
  if (asset.blendshapes.size() < old.size()) return false;
  for (std::size_t s = 0; s < asset.blendshapes.size(); ++s) {
    const Blendshape& shape = asset.blendshapes[s];
    if (s < old.size() && shape.object != old[s].object) return false;
    if (is_new(asset, s) && !original.objects[shape.object].blocks) return false;
  }
  return true;
}

class Overwriter {
 public:
  Overwriter(const Asset& asset, Builder& builder, Notes& notes)
      : asset_(asset),
        original_(*asset.original),
        builder_(builder),
        notes_(notes),
        nodes_{original_.nodes, {}} {
    for (const Original::Object& object : original_.objects) nodes_.objects.push_back(object.nodes);
  }

  void write() {
    std::vector<std::size_t> sources;
    std::vector<char> kept(original_.asset.clips.size());
    for (const Clip& clip : asset_.clips) {
      if (sources.emplace_back(original_of(clip, original_)) < kept.size()) kept[sources.back()] = 1;
    }
    const Json animations = copy_original(original_, without_replaced_targets(), kept, builder_, notes_);
    update_nodes();
    const std::vector<char> grown = update_blendshapes();
    for (std::size_t c = 0; c < sources.size(); ++c) {
      const Clip& clip = asset_.clips[c];
      if (sources[c] < kept.size()) {
        keep_clip(clip, animations[sources[c]], grown);
      } else {
        ClipWriter writer(builder_, clip);
        writer.add_tracks(asset_, clip, nodes_);
        writer.commit();
      }
    }
    convert_units();
  }

 private:
  Json& node(std::size_t index) {
    Json& json = builder_.json["nodes"][index];
    return json.is_object() ? json : json = Json::object();
  }

  /// The original's JSON, in which the morph targets that get other points refer to none.
  [[nodiscard]] Json without_replaced_targets() const {
    Json json = original_.json;
    const std::vector<std::vector<Index>> shapes = rig::shapes_by_object(asset_);
    for (std::size_t o = 0; o < original_.objects.size(); ++o) {
      for (std::size_t k = 0; k < shapes[o].size(); ++k) {
        if (shapes[o][k] >= original_.asset.blendshapes.size() || !is_new(asset_, shapes[o][k])) continue;
        for (const Original::Block& block : *original_.objects[o].blocks) {
          const auto mesh = json["nodes"][original_.objects[o].nodes[block.piece]]["mesh"].get<std::size_t>();
          for (const std::size_t p : block.primitives) {
            Json& primitive = json["meshes"][mesh]["primitives"][p];
            if (!primitive.contains("targets") || k >= primitive["targets"].size()) continue;
            for (Json& accessor : primitive["targets"][k]) accessor = nullptr;
          }
        }
      }
    }
    return json;
  }

  void update_nodes() {
    const std::vector<Joint>& joints = asset_.skeleton.joints;
    // A clip may not move a node that has a matrix.
    std::vector<char> keyed(joints.size());
    for (const Clip& clip : asset_.clips) {
      for (const Track& track : clip.tracks) {
        if (track.property != Track::Property::kWeight) keyed[track.target] = 1;
      }
    }
    for (const Joint& added : std::span(joints).subspan(original_.nodes.size())) {
      Json json{{"name", stored_name(added.name)}};
      set_transform(json, added.rest);
      nodes_.joints.push_back(static_cast<Index>(builder_.add("nodes", std::move(json))));
      node(nodes_.joints[added.parent])["children"].push_back(nodes_.joints.back());
    }
    for (std::size_t j = 0; j < original_.nodes.size(); ++j) {
      if (original_.nodes[j] == kNoIndex) continue;
      const Joint& old = original_.asset.skeleton.joints[j];
      Json& json = node(original_.nodes[j]);
      if (joints[j].name != old.name) json["name"] = stored_name(joints[j].name);
      if (joints[j].rest != old.rest || (keyed[j] != 0 && json.contains("matrix"))) {
        set_transform(json, joints[j].rest);
      }
    }
  }

  /// Returns, for each object, whether it has more than it had.
  std::vector<char> update_blendshapes() {
    const std::vector<std::vector<Index>> shapes = rig::shapes_by_object(asset_);
    const Blendshapes& old = original_.asset.blendshapes;
    std::vector<char> grown(original_.objects.size());
    std::vector<NewTarget> added;
    for (std::size_t o = 0; o < grown.size(); ++o) {
      const auto is_as_read = [&](Index s) { return s < old.size() && asset_.blendshapes[s] == old[s]; };
      if (std::ranges::all_of(shapes[o], is_as_read)) continue;
      grown[o] = shapes[o].back() >= old.size() ? 1 : 0;
      std::vector<double> weights;
      Json names = Json::array();
      for (const Index s : shapes[o]) {
        weights.push_back(asset_.blendshapes[s].weight);
        names.push_back(stored_name(asset_.blendshapes[s].name));
      }
      for (const std::size_t index : original_.objects[o].nodes) {
        Json& mesh = mesh_of(index);
        if (!mesh["extras"].is_object()) mesh["extras"] = Json::object();
        mesh["extras"]["targetNames"] = names;
        if (!original_.objects[o].blocks || node(index).contains("weights")) node(index)["weights"] = weights;
        if (original_.objects[o].blocks) mesh["weights"] = weights;
      }
      if (std::ranges::none_of(shapes[o], [&](Index s) { return is_new(asset_, s); })) continue;
      for (const Original::Block& block : *original_.objects[o].blocks) add_targets(o, shapes[o], block);
      for (std::size_t k = 0; k < shapes[o].size(); ++k) {
        for (const std::size_t index : original_.objects[o].nodes) {
          if (shapes[o][k] >= old.size()) {
            added.push_back({stored_name(asset_.blendshapes[shapes[o][k]].name), index, k});
          }
        }
      }
    }
    add_expressions(builder_.json, added);
    return grown;
  }

  Json& mesh_of(std::size_t index) { return builder_.json["meshes"][node(index)["mesh"].get<std::size_t>()]; }

  /// Gives a block's primitives those of an object's blendshapes that are new.
  void add_targets(std::size_t object, std::span<const Index> shapes, const Original::Block& block) {
    const MeshObject& run = asset_.objects[object];
    Json& primitives = mesh_of(original_.objects[object].nodes[block.piece])["primitives"];
    Json targets = primitives[block.primitives[0]].value("targets", Json::array());
    // Some players want the same attributes in every target.
    Json blank = targets.empty() || !targets[0].is_object() ? Json::object() : targets[0];
    blank["POSITION"] = 0;
    blank.erase("TANGENT");
    const std::vector<float> zero(3);
    for (Json& accessor : blank) {
      accessor = builder_.add_sparse(block.vertices.size(), {}, {}, 3, range_of(zero, 3));
    }

    for (std::size_t k = 0; k < shapes.size(); ++k) {
      if (k < targets.size() && !is_new(asset_, shapes[k])) continue;
      Json& target = targets[k] = blank;
      const Offsets& points = asset_.blendshapes[shapes[k]].points;
      if (!is_new(asset_, shapes[k]) || block.vertices.empty()) continue;
      std::vector<Vec3> all(run.end_vertex - run.first_vertex);
      for (std::size_t i = 0; i < points.indices.size(); ++i) {
        all[points.indices[i] - run.first_vertex] = original_.objects[object].to_stored * points.values[i];
      }
      std::vector<float> offsets(3 * block.vertices.size());
      for (std::size_t i = 0; i < offsets.size(); ++i) {
        offsets[i] = to_float32(all[block.vertices[i / 3]][static_cast<int>(i % 3)], builder_.name());
      }
      target["POSITION"] = builder_.add_array(bytes_of<float>(offsets), {.components = 3, .sparse = true},
                                              Builder::kVertices, range_of(offsets, 3));
    }
    for (const std::size_t primitive : block.primitives) primitives[primitive]["targets"] = targets;
  }

  /// A key has a weight for each target, so an object that has more of them gets its channel anew.
  void keep_clip(const Clip& clip, Json animation, const std::vector<char>& grown) {
    std::set<std::size_t> changed;
    for (std::size_t o = 0; o < grown.size(); ++o) {
      if (grown[o] != 0) changed.insert(nodes_.objects[o].begin(), nodes_.objects[o].end());
    }
    if (!animation.is_object()) animation = Json::object();
    Json channels = Json::array();
    for (const JsonView& channel : JsonView(animation, original_.asset.mesh.name).list("channels")) {
      const std::optional<ChannelTarget> target = target_of(channel, original_.nodes.size());
      if (target && target->property == Track::Property::kWeight && changed.contains(target->node)) continue;
      channels.push_back(channel.raw());
    }
    animation["channels"] = std::move(channels);
    ClipWriter writer(builder_, clip, std::move(animation));
    writer.add_weights(asset_, clip, nodes_, grown);
    writer.commit();
  }

  /// For a file that is said not to be in glTF's own units.
  void convert_units() {
    if (asset_.units == Units{}) return;
    const JsonView root(original_.json, original_.asset.mesh.name);
    if (root.list("scenes").size() != 1 || !root["scenes"].at(0).has("nodes")) {
      root.error("its units and axes can be changed only if it has one scene");
    }
    Json roots = in_metres(builder_, builder_.json["scenes"][0]["nodes"], asset_.units, notes_);
    builder_.json["scenes"][0]["nodes"] = std::move(roots);
  }

  const Asset& asset_;
  const Original& original_;
  Builder& builder_;
  Notes& notes_;
  NodeMap nodes_;
};

}  // namespace

bool fits_original(const Asset& asset) {
  return asset.original && geometry_of(asset) == geometry_of(asset.original->asset) &&
         keeps_joints(asset, *asset.original) && keeps_blendshapes(asset, *asset.original);
}

void write_over_original(const Asset& asset, Builder& builder, Notes& notes) {
  Overwriter(asset, builder, notes).write();
}

}  // namespace pliant::io::gltf
