#include "io/gltf/copy.hpp"

#include <algorithm>
#include <map>

#include "io/gltf/materials.hpp"

namespace pliant::io::gltf {
namespace {

constexpr std::array kMeshoptNames{"EXT_meshopt_compression", "KHR_meshopt_compression"};

/// For each view that accessors read, the size of their elements.
std::map<std::size_t, std::size_t> element_sizes(const Document& document) {
  std::map<std::size_t, std::size_t> sizes;
  for (const JsonView& accessor : document.root().list("accessors")) {
    if (!accessor.has("bufferView")) continue;
    sizes[accessor["bufferView"].count()] =
        component_count(accessor["type"].text()) * size_of(accessor["componentType"].count());
  }
  return sizes;
}

}  // namespace

void copy_document(Document& document, Builder& builder, Notes& notes) {
  const JsonView root = document.root();
  builder.json = root.raw();
  for (const char* list : {"accessors", "bufferViews", "buffers", "images"}) builder.json.erase(list);
  // Its views are unpacked here, and packed again only if that is asked for.
  for (const char* name : kMeshoptNames) {
    set_listed(builder.json, "extensionsUsed", name, false);
    set_listed(builder.json, "extensionsRequired", name, false);
  }

  const std::map<std::size_t, std::size_t> sizes = element_sizes(document);
  for (std::size_t index = 0; index < document.length("bufferViews"); ++index) {
    const JsonView view = root["bufferViews"].at(index);
    const Bytes bytes = document.view(index);
    builder.check_room(bytes.size);
    Json entry = view.raw();
    if (view.has("extensions") && entry["extensions"].is_object()) {
      for (const char* name : kMeshoptNames) entry["extensions"].erase(name);
      if (entry["extensions"].empty()) entry.erase("extensions");
    }
    const std::size_t stride = view.count_or("byteStride", sizes.contains(index) ? sizes.at(index) : 0);
    builder.add_view(bytes.read(0, bytes.size), std::move(entry), {.stride = stride});
  }
  for (const JsonView& accessor : root.list("accessors")) builder.add_accessor(accessor.raw());

  const std::vector<JsonView> images = root.list("images");
  const auto lies_apart = [](const JsonView& image) { return image.has("uri"); };
  const std::vector<Appearance::Image> found =
      std::ranges::any_of(images, lies_apart) ? document.images() : std::vector<Appearance::Image>();
  for (std::size_t i = 0; i < images.size(); ++i) {
    Json entry = images[i].raw();
    if (lies_apart(images[i])) {
      entry.erase("uri");
      entry.update(embed(builder, found[i], notes));
    }
    builder.add("images", std::move(entry));
  }
}

}  // namespace pliant::io::gltf
