// An object's polygons, and what deforms them.

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "formats/fbx/write.hpp"
#include "formats/parts.hpp"
#include "mesh/normals.hpp"
#include "rig/objects.hpp"

namespace pliant::io::fbx::out {
namespace {

using Integers = std::vector<std::int32_t>;

/// `kNoIndex` becomes −1, which means the same.
Integers integers_of(const std::vector<Index>& indices) { return {indices.begin(), indices.end()}; }

template <class Tuple>
std::vector<double> flattened(const std::vector<Tuple>& tuples) {
  std::vector<double> numbers;
  numbers.reserve(tuples.size() * std::tuple_size_v<Tuple>);
  for (const Tuple& tuple : tuples) numbers.insert(numbers.end(), tuple.begin(), tuple.end());
  return numbers;
}

/// What lies on a mesh's polygons. Layer n lists the nth element of each type.
class Layers {
 public:
  explicit Layers(Element& geometry) : geometry_(geometry) {}

  Element& add(std::string_view type, std::string_view name, std::string_view mapping, bool is_indexed) {
    const std::size_t layer = counts_[type]++;
    types_.resize(std::max(types_.size(), layer + 1));
    types_[layer].push_back(type);
    Element& element = geometry_.add(type, static_cast<std::int32_t>(layer));
    element.add("Version", 101);
    element.add("Name", name);
    element.add("MappingInformationType", mapping);
    element.add("ReferenceInformationType", is_indexed ? "IndexToDirect" : "Direct");
    return element;
  }

  void add_uvs(const std::vector<Uv>& uvs, const std::vector<Index>& of_corner) {
    Element& element = add("LayerElementUV", uv_set_name(counts_["LayerElementUV"]), "ByPolygonVertex", true);
    element.add("UV", flattened(uvs));
    element.add("UVIndex", integers_of(of_corner));
  }

  /// An object that had no colours has white ones in a mesh that it shares.
  void add_colors(std::string_view name, const std::vector<Color>& colors,
                  const std::vector<Index>& of_corner) {
    if (std::ranges::all_of(colors, [](const Color& color) { return color == kWhite; })) return;
    const bool has_faces = !of_corner.empty();
    Element& element = add("LayerElementColor", name, has_faces ? "ByPolygonVertex" : "ByVertice", has_faces);
    element.add("Colors", flattened(colors));
    if (has_faces) element.add("ColorIndex", integers_of(of_corner));
  }

  void finish() {
    for (std::size_t n = 0; n < types_.size(); ++n) {
      Element& layer = geometry_.add("Layer", static_cast<std::int32_t>(n));
      layer.add("Version", 100);
      for (const std::string_view type : types_[n]) {
        Element& entry = layer.add("LayerElement");
        entry.add("Type", type);
        entry.add("TypedIndex", static_cast<std::int32_t>(n));
      }
    }
  }

 private:
  Element& geometry_;
  std::map<std::string_view, std::size_t> counts_;
  std::vector<std::vector<std::string_view>> types_;
};

class ObjectWriter {
 public:
  ObjectWriter(Graph& graph, const Asset& asset, const MeshObject& object, const std::vector<Id>& nodes)
      : graph_(graph),
        asset_(asset),
        object_(object),
        nodes_(nodes),
        name_(asset.skeleton.joints[object.joint].name),
        mesh_(rig::mesh_of(asset.mesh, object)),
        geometry_(graph.add("Geometry", "Geometry", name_, "Mesh")) {
    graph.connect(geometry_.id, nodes[object.joint]);
  }

  void add_blendshapes(const std::vector<Index>& shapes, std::vector<Id>& channels) {
    if (shapes.empty()) return;
    const auto [id, deformer] = graph_.add("Deformer", "Deformer", name_ + "_shapes", "BlendShape");
    deformer.add("Version", 100);
    graph_.connect(id, geometry_.id);
    for (const Index s : shapes) {
      channels[s] = add_channel(asset_.blendshapes[s]);
      graph_.connect(channels[s], id);
    }
  }

  void add_polygons(const std::map<std::string, Id>& materials) {
    Element& record = geometry_.record;
    record.add("GeometryVersion", 124);
    record.add("Vertices", mesh_.positions);
    // A polygon's last vertex v is stored as −1 − v.
    Integers corners = integers_of(mesh_.corners);
    std::vector<Index> faces(corners.size());
    for (Index f = 0; f < mesh_.face_count(); ++f) {
      std::int32_t& last = corners[mesh_.face_offsets[f + 1] - 1];
      last = -1 - last;
      std::fill_n(&faces[mesh_.face_offsets[f]], mesh_.face(f).size(), f);
    }
    record.add("PolygonVertexIndex", corners);

    Layers layers(record);
    if (!corners.empty()) {
      layers.add("LayerElementNormal", "", "ByPolygonVertex", false).add("Normals", corner_normals());
      if (!mesh_.uvs.empty()) layers.add_uvs(mesh_.uvs, mesh_.corner_uvs);
      for (const std::vector<Uv>& set : mesh_.extra_uvs) layers.add_uvs(set, mesh_.corners);
      add_slots(layers, materials);
    }
    layers.add_colors("Color", mesh_.colors, mesh_.corners);
    layers.add_colors("FaceColor", mesh_.face_colors, faces);
    layers.finish();
  }

  void add_skin() {
    if (!rig::is_skinned(asset_, object_)) return;
    const auto [id, skin] = graph_.add("Deformer", "Deformer", name_ + "_skin", "Skin");
    skin.add("Version", 101);
    skin.add("Link_DeformAcuracy", 50.0);
    add_method(skin);
    graph_.connect(id, geometry_.id);

    std::map<Index, std::pair<Integers, std::vector<double>>> clusters;
    for (Index v = 0; v < mesh_.vertex_count(); ++v) {
      for (const auto& [bind, weight] : asset_.binding.of(object_.first_vertex + v)) {
        auto& [vertices, weights] = clusters[bind];
        if (vertices.empty() || vertices.back() != static_cast<std::int32_t>(v)) {
          vertices.push_back(static_cast<std::int32_t>(v));
          weights.push_back(0);
        }
        weights.back() += weight;
      }
    }
    for (const auto& [bind, held] : clusters) {
      graph_.connect(add_cluster(asset_.binding.binds[bind], held.first, held.second), id);
    }
  }

 private:
  [[nodiscard]] std::vector<Vec3> corner_normals() const {
    std::vector<Vec3> result(mesh_.corners.size());
    const auto gather = [&](const std::vector<Vec3>& normals, const Index* of_corner) {
      for (std::size_t c = 0; c < result.size(); ++c) result[c] = normals[of_corner[c]];
    };
    if (asset_.normals.empty()) {
      const Normals normals(mesh_);
      gather(normals.compute(mesh_.positions), normals.of_corner().data());
    } else {
      gather(asset_.normals, &asset_.corner_normals[asset_.mesh.face_offsets[object_.first_face]]);
    }
    return result;
  }

  /// A face's slot is the place of its material among those that are connected to the node.
  void add_slots(Layers& layers, const std::map<std::string, Id>& materials) {
    if (std::ranges::all_of(mesh_.parts, [](const Part& part) { return part.material.empty(); })) return;
    std::map<std::string, std::int32_t> slots;
    Integers of_face;
    for_each_part(mesh_, [&](const Part& part, std::size_t end) {
      const auto [slot, added] = slots.try_emplace(part.material, static_cast<std::int32_t>(slots.size()));
      if (added) graph_.connect(materials.at(part.material), nodes_[object_.joint]);
      of_face.resize(end, slot->second);
    });
    if (slots.size() == 1) of_face.resize(1);
    layers.add("LayerElementMaterial", "", slots.size() == 1 ? "AllSame" : "ByPolygon", true)
        .add("Materials", of_face);
  }

  void add_method(Element& skin) const {
    const std::vector<double>& all = asset_.binding.dual_shares;
    std::vector<double> shares;
    if (!all.empty()) shares.assign(all.begin() + object_.first_vertex, all.begin() + object_.end_vertex);
    const auto all_are = [&](double share) {
      return std::ranges::all_of(shares, [share](double own) { return own == share; });
    };
    if (all_are(0) || all_are(1)) {
      skin.add("SkinningType", all_are(0) ? "Linear" : "DualQuaternion");
      return;
    }
    Integers vertices(shares.size());
    std::iota(vertices.begin(), vertices.end(), 0);
    skin.add("SkinningType", "Blend");
    skin.add("Indexes", vertices);
    skin.add("BlendWeights", shares);
  }

  Id add_cluster(const Binding::Bind& bind, const Integers& vertices, const std::vector<double>& weights) {
    const std::string& bone = asset_.skeleton.joints[bind.joint].name;
    if (!is_invertible(bind.inverse_bind)) {
      fail("the inverse bind of the joint {} flattens the mesh, so there is no bind pose to store", bone);
    }
    const auto [id, cluster] = graph_.add("Deformer", "SubDeformer", bone, "Cluster");
    cluster.add("Version", 100);
    cluster.add("UserData", "", "");
    cluster.add("Indexes", vertices);
    cluster.add("Weights", weights);
    cluster.add("Transform", bind.inverse_bind);
    cluster.add("TransformLink", inverse(bind.inverse_bind));
    graph_.connect(nodes_[bind.joint], id);
    return id;
  }

  Id add_channel(const Blendshape& shape) {
    Integers vertices = integers_of(shape.points.indices);
    for (std::int32_t& v : vertices) v -= static_cast<std::int32_t>(object_.first_vertex);
    std::vector<Vec3> offsets = shape.points.values;
    // Importers drop a shape that has no vertex, and rigs count on its name.
    if (vertices.empty() && !mesh_.positions.empty()) {
      vertices.resize(1);
      offsets.resize(1);
    }
    const auto [target_id, target] = graph_.add("Geometry", "Geometry", shape.name, "Shape");
    target.add("Version", 100);
    target.add("Indexes", vertices);
    target.add("Vertices", offsets);
    target.add("Normals", std::vector<Vec3>(offsets.size()));

    const auto [id, channel] = graph_.add("Deformer", "SubDeformer", shape.name, "BlendShapeChannel");
    channel.add("Version", 100);
    channel.add("Properties70").set_animatable("DeformPercent", "Number", 100 * shape.weight);
    channel.add("DeformPercent", 100 * shape.weight);
    channel.add("FullWeights", std::vector<double>{100});
    graph_.connect(target_id, id);
    return id;
  }

  Graph& graph_;
  const Asset& asset_;
  const MeshObject& object_;
  const std::vector<Id>& nodes_;
  const std::string& name_;
  Mesh mesh_;
  Graph::Added geometry_;
};

}  // namespace

std::vector<Id> add_meshes(Graph& graph, const Asset& asset, const std::vector<Id>& nodes, Notes& notes) {
  const std::map<std::string, Id> materials = add_materials(graph, asset.mesh, notes);
  const std::vector<std::vector<Index>> shapes = rig::shapes_by_object(asset);
  std::vector<Id> channels(asset.blendshapes.size());
  for (std::size_t o = 0; o < asset.objects.size(); ++o) {
    ObjectWriter writer(graph, asset, asset.objects[o], nodes);
    writer.add_polygons(materials);
    writer.add_blendshapes(shapes[o], channels);
    writer.add_skin();
  }
  const auto stages = static_cast<std::size_t>(std::ranges::count_if(
      asset.blendshapes, [](const Blendshape& shape) { return shape.in_between_of != kNoIndex; }));
  if (stages > 0) {
    notes.emplace_back(fmt::format("{} became separate blendshapes, which the clips drive as before",
                                   counted(stages, "in-between")));
  }
  return channels;
}

}  // namespace pliant::io::fbx::out
