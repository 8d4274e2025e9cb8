#include "formats/gltf/materials.hpp"

#include <algorithm>
#include <array>

#include "files/text.hpp"
#include "formats/gltf/textures.hpp"
#include "formats/names.hpp"
#include "formats/obj/mtl.hpp"
#include "formats/png.hpp"

namespace pliant::io::gltf {
namespace {

std::string_view media_type(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG")) return "image/png";
  if (bytes.starts_with("\xFF\xD8\xFF")) return "image/jpeg";
  if (bytes.starts_with("\xABKTX 20")) return "image/ktx2";
  if (bytes.size() > 12 && bytes.substr(8, 4) == "WEBP") return "image/webp";
  return {};
}

/// A texture's own source is PNG or JPEG. An image of the other `type` is named in its `extension` instead.
void place_sources(Json& gltf, const char* extension, std::string_view type) {
  if (!gltf.contains("textures") || !gltf.contains("images")) return;
  const auto has_type = [&](const Json& owner) {
    const Json source = owner.is_object() ? owner.value("source", Json()) : Json();
    return source.is_number_unsigned() && source < gltf["images"].size() &&
           gltf["images"][source.get<std::size_t>()]["mimeType"] == std::string(type);
  };
  bool used = false;
  bool required = false;
  for (Json& texture : gltf["textures"]) {
    if (!texture.is_object()) continue;
    Json& extensions = texture["extensions"];
    if (!extensions.is_object()) extensions = Json::object();
    if (extensions.contains(extension) && !has_type(extensions[extension])) {
      // Its image was missing, and is now a white PNG.
      if (extensions[extension].contains("source")) {
        texture.emplace("source", extensions[extension]["source"]);
      }
      extensions.erase(extension);
    }
    if (has_type(texture)) {
      extensions[extension] = {{"source", texture["source"]}};
      texture.erase("source");
    }
    used = used || extensions.contains(extension);
    required = required || (extensions.contains(extension) && !texture.contains("source"));
    if (extensions.empty()) texture.erase("extensions");
  }
  set_listed(gltf, "extensionsUsed", extension, used);
  set_listed(gltf, "extensionsRequired", extension, required);
}

}  // namespace

Json embed(Builder& builder, Appearance::Image image, Notes& notes) {
  try {
    if (!image.file.empty()) image.bytes = read_file(image.file);
  } catch (const InputError& error) {
    image.problem = error.what();
  }
  if (image.problem.empty() && media_type(image.bytes).empty()) {
    image.problem = fmt::format("{} is not PNG or JPEG", excerpt(image.name));
  }
  if (!image.problem.empty()) {
    notes.emplace_back(fmt::format("{}: a texture is left white: {}", builder.name(), image.problem));
    image.bytes = encode_png(std::array<std::uint8_t, 3>{255, 255, 255}, 1, 1);
  }
  Json entry{{"bufferView", builder.add_view(image.bytes)}, {"mimeType", media_type(image.bytes)}};
  if (!image.name.empty()) entry["name"] = stored_name(image.name);
  return entry;
}

Materials::Materials(Builder& builder, const Mesh& mesh, Notes& notes) : builder_(builder) {
  if (!mesh.appearance) return;
  const Appearance appearance =
      mesh.appearance->gltf.empty() ? convert_material_libraries(*mesh.appearance) : *mesh.appearance;
  builder.json.update(Json::parse(appearance.gltf));
  for (std::size_t m = 0; m < appearance.material_names.size(); ++m) {
    indices_.emplace(appearance.material_names[m], m);
  }
  for (const Appearance::Image& image : appearance.images) {
    builder.add("images", embed(builder, image, notes));
  }
  place_sources(builder.json, "EXT_texture_webp", "image/webp");
  place_sources(builder.json, "KHR_texture_basisu", "image/ktx2");
  for (const Note& text : appearance.left_out) {
    notes.emplace_back(builder.name() + ": " + text, text.is_warning());
  }
}

std::size_t Materials::uv_sets_of(std::size_t material) {
  std::size_t sets = 0;
  for (const Json* texture : textures_of(builder_.json["materials"][material])) {
    sets = std::max(sets, std::min(uv_set_of(*texture), kMostUvSets - 1) + 1);
  }
  return sets;
}

std::size_t Materials::index_of(const std::string& name) {
  const auto [entry, added] = indices_.try_emplace(name);
  if (added) {
    Json material{{"pbrMetallicRoughness", {{"metallicFactor", 0}, {"roughnessFactor", 0.6}}},
                  {"doubleSided", true}};
    material["name"] = stored_name(name);
    entry->second = builder_.add("materials", std::move(material));
  }
  return entry->second;
}

}  // namespace pliant::io::gltf
