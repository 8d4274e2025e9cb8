#include "formats/gltf/original.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "formats/gltf/materials.hpp"

namespace pliant {
namespace {

using io::Json;
using io::JsonView;

constexpr std::array kMeshoptNames{"EXT_meshopt_compression", "KHR_meshopt_compression"};

std::vector<Original::Block> blocks_of(const io::gltf::Document& document,
                                       const io::gltf::Geometry::Copy& copy) {
  std::vector<Original::Block> blocks;
  for (const io::gltf::Layout::Block& block : copy.layout->blocks) {
    std::vector<Index>& vertices = blocks.emplace_back(Original::Block{block.piece}).vertices;
    for (std::size_t v = 0; v < block.count; ++v) vertices.push_back(static_cast<Index>(block.vertex(v)));
  }
  for (const io::gltf::Layout::Primitive& primitive : copy.layout->primitives) {
    Original::Block& block = blocks[primitive.block];
    const JsonView mesh =
        document.entry("meshes", document.root()["nodes"].at(copy.nodes[block.piece])["mesh"]);
    block.primitives.push_back(
        static_cast<std::size_t>(&primitive.json.raw() - &mesh["primitives"].raw()[0]));
  }
  return blocks;
}

using Visit = std::function<void(Json&)>;

/// Calls `visit` with each value that the path leads to. A star stands for any key or index.
void for_each_at(Json& json, std::span<const std::string_view> path, const Visit& visit) {
  if (path.empty()) return visit(json);
  if (path[0] == "*" && json.is_structured()) {
    for (Json& each : json) for_each_at(each, path.subspan(1), visit);
  } else if (json.is_object() && json.contains(path[0])) {
    for_each_at(json[path[0]], path.subspan(1), visit);
  }
}

void for_each_accessor(Json& gltf, const Visit& visit) {
  const std::vector<std::vector<std::string_view>> paths{
      {"meshes", "*", "primitives", "*", "attributes", "*"},
      {"meshes", "*", "primitives", "*", "indices"},
      {"meshes", "*", "primitives", "*", "targets", "*", "*"},
      {"skins", "*", "inverseBindMatrices"},
      {"nodes", "*", "extensions", "EXT_mesh_gpu_instancing", "attributes", "*"},
      {"animations", "*", "samplers", "*", "input"},
      {"animations", "*", "samplers", "*", "output"}};
  for (const std::vector<std::string_view>& path : paths) for_each_at(gltf, path, visit);
}

/// Extensions call a view by this key too.
void for_each_view(Json& json, const Visit& visit) {
  if (!json.is_structured()) return;
  for (const auto& [key, value] : json.items()) {
    if (key == "bufferView") visit(value);
    if (key != "extras") for_each_view(value, visit);
  }
}

/// Takes those entries out of a list that something in `before` refers to, and nothing in `after`. Returns
/// the old index of each that stays.
std::vector<std::size_t> drop_orphans(Json& before, Json& after, const char* list,
                                      void (*for_each)(Json&, const Visit&)) {
  const std::size_t count = after.contains(list) ? after[list].size() : 0;
  std::vector<char> stays(count, 1);
  const auto for_each_index = [&](Json& gltf, const std::function<void(Json&, std::size_t)>& visit) {
    for_each(gltf, [&](Json& index) {
      if (index.is_number_unsigned() && index < count) visit(index, index.get<std::size_t>());
    });
  };
  for_each_index(before, [&](Json& /*index*/, std::size_t i) { stays[i] = 0; });
  for_each_index(after, [&](Json& /*index*/, std::size_t i) { stays[i] = 1; });
  std::vector<std::size_t> olds;
  std::vector<std::size_t> numbers(count);
  Json entries = Json::array();
  for (std::size_t i = 0; i < count; ++i) {
    if (stays[i] == 0) continue;
    numbers[i] = olds.size();
    olds.push_back(i);
    entries.push_back(std::move(after[list][i]));
  }
  after[list] = std::move(entries);
  for_each_index(after, [&](Json& index, std::size_t i) { index = numbers[i]; });
  return olds;
}

/// For each view that accessors read, the size of their elements.
std::map<std::size_t, std::size_t> element_sizes(const JsonView& root) {
  std::map<std::size_t, std::size_t> sizes;
  for (const JsonView& accessor : root.list("accessors")) {
    if (!accessor.has("bufferView")) continue;
    sizes[accessor["bufferView"].count()] = io::gltf::component_count(accessor["type"].text()) *
                                            io::gltf::size_of(accessor["componentType"].count());
  }
  return sizes;
}

}  // namespace

Original::Original(io::gltf::Geometry& geometry, Asset whole, std::span<const Affine> places)
    : asset(std::move(whole)),
      json(geometry.document().root().raw()),
      nodes(asset.skeleton.joints.size(), kNoIndex) {
  io::gltf::Document& document = geometry.document();
  const JsonView root = document.root();
  // Any number of views may cover the same bytes.
  std::size_t bytes = 0;
  for (std::size_t index = 0; index < document.length("bufferViews"); ++index) {
    bytes += document.view(index).size;
    if (bytes > std::numeric_limits<std::uint32_t>::max()) {
      root.error("its buffer views are past GLB's limit of 4 GiB");
    }
  }
  for (std::size_t index = 0; index < document.length("bufferViews"); ++index) {
    const io::gltf::Bytes view = document.view(index);
    views.push_back(view.read(0, view.size));
  }
  if (std::ranges::any_of(root.list("images"), [](const JsonView& image) { return image.has("uri"); })) {
    images = document.images();
  }
  for (Index node = 0; node < geometry.tree().joints().size(); ++node) {
    nodes[geometry.tree().joints()[node]] = node;
  }

  std::map<const io::gltf::Layout*, std::size_t> uses;
  for (const io::gltf::Geometry::Copy& copy : geometry.copies()) ++uses[copy.layout];
  for (const io::gltf::Geometry::Copy& copy : geometry.copies()) {
    objects.push_back({copy.nodes,
                       uses[copy.layout] > 1
                           ? nullptr
                           : std::make_shared<const std::vector<Block>>(blocks_of(document, copy)),
                       inverse(places[objects.size()].linear)});
  }
}

Json io::gltf::copy_original(const Original& original, Json edited, const std::vector<char>& kept,
                             Builder& builder, Notes& notes) {
  Json before = original.json;
  Json& json = builder.json = std::move(edited);
  for (std::size_t c = 0; c < kept.size(); ++c) {
    if (kept[c] == 0) json["animations"][c] = nullptr;
  }
  const std::map<std::size_t, std::size_t> sizes = element_sizes({original.json, original.asset.mesh.name});
  std::ignore = JsonView(json, original.asset.mesh.name).list("bufferViews");
  drop_orphans(before, json, "accessors", for_each_accessor);
  const std::vector<std::size_t> views = drop_orphans(before, json, "bufferViews", for_each_view);

  for (std::size_t index = 0; index < views.size(); ++index) {
    Json& view = json["bufferViews"][index];
    // It has been unpacked, and is packed again only if that is asked for.
    if (view.contains("extensions") && view["extensions"].is_object()) {
      for (const char* name : kMeshoptNames) view["extensions"].erase(name);
      if (view["extensions"].empty()) view.erase("extensions");
    }
    const auto size = sizes.find(views[index]);
    const std::size_t stride = JsonView(view, original.asset.mesh.name)
                                   .count_or("byteStride", size == sizes.end() ? 0 : size->second);
    builder.add_view(original.views[views[index]], std::move(view), {.stride = stride});
  }
  for (const char* name : kMeshoptNames) {
    set_listed(json, "extensionsUsed", name, false);
    set_listed(json, "extensionsRequired", name, false);
  }
  for (const Json& accessor : json["accessors"]) builder.add_accessor(accessor);
  for (std::size_t i = 0; i < original.images.size(); ++i) {
    Json& image = json["images"][i];
    if (image.is_object() && image.erase("uri") > 0) image.update(embed(builder, original.images[i], notes));
  }
  Json animations = std::move(json["animations"]);
  for (const char* list : {"accessors", "animations", "bufferViews", "buffers"}) json.erase(list);
  return animations;
}

}  // namespace pliant
