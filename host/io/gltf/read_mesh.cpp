// A glTF scene as one mesh.

#include <algorithm>
#include <numeric>
#include <set>

#include "io/formats.hpp"
#include "io/gltf/geometry.hpp"
#include "io/gltf/textures.hpp"
#include "io/palette.hpp"
#include "io/parts.hpp"
#include "io/text.hpp"
#include "mesh/normals.hpp"

namespace pliant::io {
namespace {

using gltf::Geometry;

/// The offset and scale of a material's UVs, by set.
using UvRanges = std::map<std::size_t, std::pair<Uv, Uv>>;

/// Quantised UVs fill a range that the material's textures then map back. Takes that mapping out of the
/// material, for each set whose textures agree on it.
UvRanges take_uv_ranges(Json& material, const JsonView& place) {
  std::map<std::size_t, std::vector<Json*>> textures_by_set;
  for (Json* texture : gltf::textures_of(material)) {
    textures_by_set[gltf::uv_set_of(*texture)].push_back(texture);
  }
  UvRanges ranges;
  for (const auto& [set, textures] : textures_by_set) {
    const Json* const first = gltf::transform_of(*textures[0]);
    const auto agrees = [&](const Json* texture) {
      const Json* const own = gltf::transform_of(*texture);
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

bool is_quantized(const gltf::Document& document) {
  return std::ranges::any_of(document.root().list("extensionsUsed"),
                             [](const JsonView& name) { return name.raw() == "KHR_mesh_quantization"; });
}

bool has_linear_colors(const gltf::Document& document) {
  const JsonView asset = document.root()["asset"];
  return asset.text_or("generator") != "Pliant" || gltf::has_extra(asset, gltf::kLinearColors);
}

/// If `ranges` is given, it gets those of each material.
std::shared_ptr<const Appearance> read_appearance(gltf::Document& document, std::vector<UvRanges>* ranges) {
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

class MeshBuilder {
 public:
  explicit MeshBuilder(const Path& path)
      : geometry_(path), world_(geometry_.tree().world(geometry_.tree().rest())) {
    mesh_.positions.resize(geometry_.vertex_count());
    geometry_.evaluate(geometry_.tree().rest(), mesh_.positions);
    // Vertices that two materials share can have only one range of UVs.
    const bool unpack =
        is_quantized(geometry_.document()) && geometry_.copies().size() == geometry_.primitives().size();
    mesh_.appearance = read_appearance(geometry_.document(), unpack ? &uv_ranges_ : nullptr);
    for (const Geometry::Copy& copy : geometry_.copies()) read_attributes(copy);
    for (const Geometry::Primitive& primitive : geometry_.primitives()) read_faces(primitive);
    if (lines_ > 0) {
      mesh_.notes.emplace_back(
          fmt::format("{}: left out the lines of {}", path.string(), counted(lines_, "primitive")));
    }
    if (std::ranges::any_of(geometry_.copies(),
                            [](const Geometry::Copy& copy) { return copy.skin != nullptr; })) {
      mesh_.notes.push_back(remark(path.string() + kSkinNote));
    }
  }

  Mesh finish() && {
    if (!uv_sets_.empty()) {
      mesh_.uvs = std::move(uv_sets_[0]);
      mesh_.corner_uvs = mesh_.corners;
      mesh_.extra_uvs.assign(uv_sets_.begin() + 1, uv_sets_.end());
    }
    for (std::size_t c = 0; !labels_.empty() && c < mesh_.corners.size(); ++c) {
      mesh_.corner_smoothing.push_back(labels_[mesh_.corners[c]]);
    }
    return std::move(mesh_);
  }

 private:
  [[nodiscard]] std::pair<Uv, Uv> uv_range(const JsonView& primitive, std::size_t set) const {
    const std::size_t material = primitive.count_or("material", uv_ranges_.size());
    const bool packed = material < uv_ranges_.size() && uv_ranges_[material].contains(set);
    return packed ? uv_ranges_[material].at(set) : std::pair<Uv, Uv>{{0, 0}, {1, 1}};
  }

  void read_attributes(const Geometry::Copy& copy) {
    const gltf::Layout::Block& block = *copy.block;
    const JsonView attributes = block.primitive["attributes"];
    const auto read = [&](const char* name, std::size_t components) {
      return block.read(geometry_.document().attribute(block.primitive, name, components));
    };
    for (std::size_t set = 0; set < gltf::kMostUvSets; ++set) {
      const std::string key = fmt::format("TEXCOORD_{}", set);
      if (!attributes.has(key.c_str())) break;
      const std::vector<double> uv = read(key.c_str(), 2);
      if (set == uv_sets_.size()) uv_sets_.emplace_back(mesh_.vertex_count());
      const auto [offset, scale] = uv_range(block.primitive, set);
      for (std::size_t v = 0; v < block.count; ++v) {
        // glTF's v runs downwards.
        uv_sets_[set][copy.vertex(v)] = {offset[0] + scale[0] * uv[2 * v],
                                         1 - (offset[1] + scale[1] * uv[2 * v + 1])};
      }
    }
    if (attributes.has("NORMAL")) {
      const std::vector<double> normals = read("NORMAL", 3);
      labels_.resize(mesh_.vertex_count());
      for (std::size_t v = 0; v < block.count; ++v) {
        labels_[copy.vertex(v)] = smoothing_label(gltf::point_at(normals, v));
      }
    }
    if (attributes.has("COLOR_0") && block.count > 0) {
      const std::vector<double> c = read("COLOR_0", 0);
      const std::size_t channels = c.size() / block.count;
      mesh_.colors.resize(mesh_.vertex_count(), kWhite);
      const bool linear = has_linear_colors(geometry_.document());
      for (std::size_t i = 0; i < c.size(); ++i) {
        mesh_.colors[copy.vertex(i / channels)][i % channels] =
            to_channel(linear && i % channels < 3 ? to_encoded(c[i]) : c[i]);
      }
    }
  }

  std::vector<Index> read_indices(const JsonView& primitive, const Geometry::Copy& copy) {
    const std::size_t count = copy.block->count;
    const std::optional<gltf::Accessor> accessor = geometry_.document().indices(primitive);
    std::vector<double> stored = accessor ? accessor->read() : std::vector<double>(count);
    if (!accessor) std::iota(stored.begin(), stored.end(), 0.0);
    std::vector<Index> indices;
    indices.reserve(stored.size());
    for (const double index : stored) {
      if (!(index >= 0 && index < static_cast<double>(count))) {
        primitive.error("a face uses vertex {}, but the primitive has {}", index, count);
      }
      indices.push_back(static_cast<Index>(copy.vertex(static_cast<std::size_t>(index))));
    }
    return indices;
  }

  Part names_of(const JsonView& primitive, const JsonView& node) {
    Part part{.object =
                  node.text_or("name", geometry_.document().entry("meshes", node["mesh"]).text_or("name"))};
    if (primitive.has("extras")) {
      part.object = primitive["extras"].text_or("object", part.object);
      part.group = primitive["extras"].text_or("group");
    }
    if (primitive.has("material")) {
      const std::size_t material = primitive["material"].count(geometry_.document().length("materials"));
      part.material = mesh_.appearance->material_names[material];
    }
    return part;
  }

  /// A skinned mesh ignores its node, so there its joints have to mirror it too.
  [[nodiscard]] bool is_mirrored(const Geometry::Copy& copy) const {
    if (!(determinant(world_[copy.node].linear * copy.instance.linear) < 0)) return false;
    return copy.skin == nullptr || copy.skin->joints.empty() ||
           determinant(world_[copy.skin->joints[0]].linear * copy.skin->inverse_binds[0].linear) < 0;
  }

  void read_faces(const Geometry::Primitive& primitive) {
    using enum gltf::Mode;
    const Geometry::Copy& copy = geometry_.copies()[primitive.copy];
    const JsonView& json = primitive.layout->json;
    const std::size_t mode = primitive.layout->mode;
    if (mode < kTriangles) {
      if (mode != kPoints) ++lines_;
      return;
    }
    const std::vector<Index> v = read_indices(json, copy);
    if (mode == kTriangles && v.size() % 3 != 0) {
      json.error("{} indices do not make whole triangles", v.size());
    }
    std::optional<Part> names = names_of(json, geometry_.document().root()["nodes"].at(copy.node));
    const bool mirrored = is_mirrored(copy);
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

  Geometry geometry_;
  std::vector<Affine> world_;
  Mesh mesh_;
  std::vector<std::vector<Uv>> uv_sets_;
  std::vector<UvRanges> uv_ranges_;
  std::vector<Index> labels_;
  std::size_t lines_ = 0;
};

}  // namespace

Mesh read_gltf(const Path& path) { return MeshBuilder(path).finish(); }

}  // namespace pliant::io
