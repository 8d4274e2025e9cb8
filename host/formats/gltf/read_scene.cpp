#include "formats/gltf/read_scene.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "files/text.hpp"
#include "formats/gltf/textures.hpp"
#include "formats/palette.hpp"
#include "formats/parts.hpp"
#include "mesh/normals.hpp"

namespace pliant::io::gltf {
namespace {

/// The offset and scale of a material's UVs, by set.
using UvRanges = std::map<std::size_t, std::pair<Uv, Uv>>;

/// Quantised UVs fill a range that the material's textures then map back. Takes that mapping out of the
/// material, for each set whose textures agree on it.
UvRanges take_uv_ranges(Json& material, const JsonView& place) {
  std::map<std::size_t, std::vector<Json*>> textures_by_set;
  for (Json* texture : textures_of(material)) {
    textures_by_set[uv_set_of(*texture)].push_back(texture);
  }
  UvRanges ranges;
  for (const auto& [set, textures] : textures_by_set) {
    const Json* const first = transform_of(*textures[0]);
    const auto agrees = [&](const Json* texture) {
      const Json* const own = transform_of(*texture);
      return own != nullptr && *own == *first;
    };
    if (first == nullptr || first->contains("rotation") || first->contains("texCoord") ||
        !std::ranges::all_of(textures, agrees)) {
      continue;
    }
    const JsonView transform(*first, place.place());
    const auto pair = [&](const char* key, double fallback) {
      const std::vector<double> given =
          transform.has(key) ? transform[key].numbers(2) : std::vector(2, fallback);
      return Uv{given[0], given[1]};
    };
    ranges[set] = {pair("offset", 0), pair("scale", 1)};
    for (Json* texture : textures) (*texture)["extensions"].erase("KHR_texture_transform");
  }
  return ranges;
}

bool is_quantized(const Document& document) {
  return std::ranges::any_of(document.root().list("extensionsUsed"),
                             [](const JsonView& name) { return name.raw() == "KHR_mesh_quantization"; });
}

bool has_linear_colors(const Document& document) {
  const JsonView asset = document.root()["asset"];
  return asset.text_or("generator") != "Pliant" || has_extra(asset, kLinearColors);
}

/// If `ranges` is given, it gets those of each material.
std::shared_ptr<const Appearance> read_appearance(Document& document, std::vector<UvRanges>* ranges) {
  const JsonView root = document.root();
  if (document.length("materials") == 0) return nullptr;
  auto appearance = std::make_shared<Appearance>();
  Json kept = Json::object();
  for (const char* key : {"materials", "textures", "samplers"}) {
    if (document.length(key) > 0) kept[key] = root[key].raw();
  }
  for (std::size_t m = 0; ranges != nullptr && m < document.length("materials"); ++m) {
    ranges->push_back(take_uv_ranges(kept["materials"][m], root["materials"].at(m)));
  }
  const std::string text = kept.dump();
  for (const char* key : {"extensionsUsed", "extensionsRequired"}) {
    for (const JsonView& extension : root.list(key)) {
      if (text.find(extension.raw().dump()) != std::string::npos) kept[key].push_back(extension.text());
    }
  }
  appearance->gltf = kept.dump();

  std::set<std::string> taken{""};
  for (const JsonView& material : root.list("materials")) {
    std::string name = material.text_or("name");
    while (!taken.insert(name).second) {
      name = fmt::format("{}_{}", name.empty() ? "material" : name, appearance->material_names.size());
    }
    appearance->material_names.push_back(name);
  }
  appearance->images = document.images();
  return appearance;
}

class SceneReader {
 public:
  explicit SceneReader(Geometry& geometry)
      : geometry_(geometry), document_(geometry.document()), world_(geometry.tree().skeleton().world()) {
    asset_.skeleton = geometry.tree().skeleton();
    mesh_.positions.resize(geometry.vertex_count());
    // Vertices that two materials share can have only one range of UVs.
    const bool unpack =
        is_quantized(document_) && std::ranges::all_of(geometry.copies(), [](const Copy& copy) {
          return copy.layout->blocks.size() == copy.layout->primitives.size();
        });
    mesh_.appearance = read_appearance(document_, unpack ? &uv_ranges_ : nullptr);
    for (const Copy& copy : geometry.copies()) add_object(copy);
    if (lines_ > 0) {
      mesh_.notes.emplace_back(fmt::format("{}: left out the lines of {}", document_.root().place(),
                                           counted(lines_, "primitive")));
    }
  }

  Asset finish() && {
    if (!uv_sets_.empty()) {
      mesh_.uvs = std::move(uv_sets_[0]);
      mesh_.corner_uvs = mesh_.corners;
      mesh_.extra_uvs.assign(uv_sets_.begin() + 1, uv_sets_.end());
    }
    if (!asset_.binding.starts.empty()) {
      asset_.binding.starts.resize(mesh_.vertex_count() + 1, asset_.binding.influences.size());
    }
    if (!asset_.normals.empty()) label_corners();
    return std::move(asset_);
  }

 private:
  using Copy = Geometry::Copy;
  using Block = Layout::Block;

  /// A skin's run of the asset's binds.
  struct Binds {
    Index first = 0;
    Index count = 0;
  };

  void add_object(const Copy& copy) {
    const JsonView node = document_.root()["nodes"].at(copy.nodes[0]);
    MeshObject object{geometry_.tree().joints()[copy.nodes[0]], copy.instance,
                      static_cast<Index>(copy.first_vertex),
                      static_cast<Index>(copy.first_vertex + copy.layout->vertex_count),
                      static_cast<Index>(mesh_.face_count())};
    for (const Block& block : copy.layout->blocks) read_attributes(copy, block);
    const Binds binds = node.has("skin") ? binds_of(node["skin"]) : Binds{};
    if (node.has("skin")) read_influences(copy, binds);
    for (const Layout::Primitive& primitive : copy.layout->primitives) {
      const bool is_skinned = binds.count > 0 && !copy.layout->blocks[primitive.block].joints.empty();
      read_faces(copy, primitive, is_mirrored(object, is_skinned ? binds.first : kNoIndex));
    }
    object.end_face = static_cast<Index>(mesh_.face_count());
    asset_.objects.push_back(object);
  }

  Binds binds_of(const JsonView& index) {
    const JsonView json = document_.entry("skins", index);
    std::vector<Binding::Bind>& binds = asset_.binding.binds;
    const auto [entry, added] = skins_.try_emplace(index.count(), Binds{static_cast<Index>(binds.size())});
    Binds& own = entry->second;
    if (!added) return own;
    const std::vector<Index>& joints = geometry_.tree().joints();
    for (const JsonView& node : json.list("joints")) binds.push_back({joints[node.count(joints.size())]});
    own.count = static_cast<Index>(binds.size()) - own.first;
    if (json.has("inverseBindMatrices")) {
      const std::vector<double> m = document_.accessor(json["inverseBindMatrices"], 16).read(0, own.count);
      for (std::size_t j = 0; j < own.count; ++j) {
        binds[own.first + j].inverse_bind = from_columns(&m[16 * j]);
      }
    }
    return own;
  }

  void read_influences(const Copy& copy, const Binds& binds) {
    // Blocks may have the vertices in any order, and share some.
    std::vector<std::pair<const Block*, std::size_t>> places(copy.layout->vertex_count);
    for (const Block& block : copy.layout->blocks) {
      if (!(block.joints_needed <= binds.count)) {
        block.primitive.error("a vertex lacks its weights, or uses a joint that is not among the skin's {}",
                              binds.count);
      }
      for (std::size_t v = 0; v < block.count; ++v) places[block.vertex(v)] = {&block, v};
    }
    std::vector<Binding::Influence>& influences = asset_.binding.influences;
    asset_.binding.starts.resize(copy.first_vertex + 1, influences.size());
    for (const auto& [block, v] : places) {
      const std::size_t first = influences.size();
      double total = 0;
      for (std::size_t i = 0; i < 4 * block->joints.size(); ++i) {
        const double weight = block->weights[i / 4][4 * v + i % 4];
        if (weight == 0) continue;
        influences.push_back({binds.first + static_cast<Index>(block->joints[i / 4][4 * v + i % 4]), weight});
        total += weight;
      }
      if (total == 0) influences.resize(first);
      for (Binding::Influence& influence : std::span(influences).subspan(first)) influence.weight /= total;
      asset_.binding.starts.push_back(influences.size());
    }
  }

  /// The normals are kept if every face has them. They tell which edges are hard in any case.
  void label_corners() {
    std::vector<Index> labels(asset_.normals.size());
    std::ranges::transform(asset_.normals, labels.begin(),
                           [](const Vec3& normal) { return normal == Vec3{} ? 0 : smoothing_label(normal); });
    mesh_.corner_smoothing.reserve(mesh_.corners.size());
    for (const Index v : mesh_.corners) mesh_.corner_smoothing.push_back(labels[v]);
    if (lacks_normals_ || mesh_.corners.empty() || !std::ranges::all_of(asset_.normals, is_finite)) {
      asset_.normals.clear();
    } else {
      asset_.corner_normals = mesh_.corners;
    }
  }

  [[nodiscard]] std::pair<Uv, Uv> uv_range(const JsonView& primitive, std::size_t set) const {
    const std::size_t material = primitive.count_or("material", uv_ranges_.size());
    const bool packed = material < uv_ranges_.size() && uv_ranges_[material].contains(set);
    return packed ? uv_ranges_[material].at(set) : std::pair<Uv, Uv>{{0, 0}, {1, 1}};
  }

  void read_attributes(const Copy& copy, const Block& block) {
    for (std::size_t v = 0; v < block.count; ++v) {
      mesh_.positions[copy.vertex(block, v)] = point_at(block.positions, v);
    }
    const JsonView attributes = block.primitive["attributes"];
    const auto read = [&](const char* name, std::size_t components) {
      return block.read(document_.attribute(block.primitive, name, components));
    };
    for (std::size_t set = 0; set < kMostUvSets; ++set) {
      const std::string key = fmt::format("TEXCOORD_{}", set);
      if (!attributes.has(key.c_str())) break;
      const std::vector<double> uv = read(key.c_str(), 2);
      if (set == uv_sets_.size()) uv_sets_.emplace_back(mesh_.vertex_count());
      const auto [offset, scale] = uv_range(block.primitive, set);
      for (std::size_t v = 0; v < block.count; ++v) {
        // glTF's v runs downwards.
        uv_sets_[set][copy.vertex(block, v)] = {offset[0] + scale[0] * uv[2 * v],
                                                1 - (offset[1] + scale[1] * uv[2 * v + 1])};
      }
    }
    if (attributes.has("NORMAL")) {
      const std::vector<double> normals = read("NORMAL", 3);
      asset_.normals.resize(mesh_.vertex_count());
      for (std::size_t v = 0; v < block.count; ++v) {
        asset_.normals[copy.vertex(block, v)] = point_at(normals, v);
      }
    }
    if (attributes.has("COLOR_0") && block.count > 0) {
      const std::vector<double> c = read("COLOR_0", 0);
      const std::size_t channels = c.size() / block.count;
      mesh_.colors.resize(mesh_.vertex_count(), kWhite);
      const bool linear = has_linear_colors(document_);
      for (std::size_t i = 0; i < c.size(); ++i) {
        mesh_.colors[copy.vertex(block, i / channels)][i % channels] =
            to_channel(linear && i % channels < 3 ? to_encoded(c[i]) : c[i]);
      }
    }
  }

  std::vector<Index> read_indices(const JsonView& primitive, const Copy& copy, const Block& block) {
    const std::size_t count = block.count;
    const std::optional<Accessor> accessor = document_.indices(primitive);
    std::vector<double> stored = accessor ? accessor->read() : std::vector<double>(count);
    if (!accessor) std::iota(stored.begin(), stored.end(), 0.0);
    std::vector<Index> indices;
    indices.reserve(stored.size());
    for (const double index : stored) {
      if (!(index >= 0 && index < static_cast<double>(count))) {
        primitive.error("a face uses vertex {}, but the primitive has {}", index, count);
      }
      indices.push_back(static_cast<Index>(copy.vertex(block, static_cast<std::size_t>(index))));
    }
    return indices;
  }

  Part names_of(const JsonView& primitive, const JsonView& node) {
    Part part{.object = node.text_or("name", document_.entry("meshes", node["mesh"]).text_or("name"))};
    if (primitive.has("extras")) {
      part.object = primitive["extras"].text_or("object", part.object);
      part.group = primitive["extras"].text_or("group");
    }
    if (primitive.has("material")) {
      const std::size_t material = primitive["material"].count(document_.length("materials"));
      part.material = mesh_.appearance->material_names[material];
    }
    return part;
  }

  /// A skinned mesh ignores its node, so there one of its binds has to mirror it too.
  [[nodiscard]] bool is_mirrored(const MeshObject& object, Index bind) const {
    const auto mirrors = [&](Index joint, const Affine& inverse_bind) {
      return determinant(world_[joint].linear * inverse_bind.linear) < 0;
    };
    const std::vector<Binding::Bind>& binds = asset_.binding.binds;
    return mirrors(object.joint, object.inverse_bind) &&
           (bind == kNoIndex || mirrors(binds[bind].joint, binds[bind].inverse_bind));
  }

  void read_faces(const Copy& copy, const Layout::Primitive& primitive, bool mirrored) {
    const Block& block = copy.layout->blocks[primitive.block];
    const JsonView& json = primitive.json;
    const std::size_t mode = primitive.mode;
    if (mode < kTriangles) {
      if (mode != kPoints) ++lines_;
      return;
    }
    const std::vector<Index> v = read_indices(json, copy, block);
    lacks_normals_ = lacks_normals_ || !json["attributes"].has("NORMAL");
    if (mode == kTriangles && v.size() % 3 != 0) {
      json.error("{} indices do not make whole triangles", v.size());
    }
    std::optional<Part> names = names_of(json, document_.root()["nodes"].at(copy.nodes[block.piece]));
    for (std::size_t i = 0; i + 2 < v.size(); i += mode == kTriangles ? 3 : 1) {
      Triangle t = mode == kFan ? Triangle{v[i + 1], v[i + 2], v[0]} : Triangle{v[i], v[i + 1], v[i + 2]};
      if ((mode == kStrip && i % 2 == 1) != mirrored) std::swap(t[1], t[2]);
      // A repeated vertex only joins two strips.
      if (mode == kStrip && (t[0] == t[1] || t[1] == t[2] || t[0] == t[2])) continue;
      if (names) begin_part(mesh_, *names);
      names.reset();
      mesh_.add_face(t);
    }
  }

  const Geometry& geometry_;
  Document& document_;
  std::vector<Affine> world_;
  Asset asset_;
  Mesh& mesh_ = asset_.mesh;
  std::map<std::size_t, Binds> skins_;
  std::vector<std::vector<Uv>> uv_sets_;
  std::vector<UvRanges> uv_ranges_;
  bool lacks_normals_ = false;
  std::size_t lines_ = 0;
};

}  // namespace

Asset read_scene(Geometry& geometry) { return SceneReader(geometry).finish(); }

}  // namespace pliant::io::gltf
