#include "io/gltf/materials.hpp"

#include <array>

#include "io/mtl.hpp"
#include "io/png.hpp"
#include "io/text.hpp"

namespace pliant::io::gltf {
namespace {

std::string_view media_type(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG")) return "image/png";
  if (bytes.starts_with("\xFF\xD8\xFF")) return "image/jpeg";
  if (bytes.starts_with("\xABKTX 20")) return "image/ktx2";
  if (bytes.size() > 12 && bytes.substr(8, 4) == "WEBP") return "image/webp";
  return {};
}

void embed(Builder& builder, Appearance::Image image, Notes& notes) {
  try {
    if (!image.file.empty()) image.bytes = read_file(image.file);
  } catch (const InputError& error) {
    image.problem = error.what();
  }
  if (image.problem.empty() && media_type(image.bytes).empty()) {
    image.problem = fmt::format("{} is not PNG or JPEG", excerpt(image.name));
  }
  if (!image.problem.empty()) {
    notes.push_back(fmt::format("{}: a texture is left white: {}", builder.name(), image.problem));
    image.bytes = encode_png(std::array<std::uint8_t, 3>{255, 255, 255}, 1, 1);
  }
  Json entry{{"bufferView", builder.add_view(image.bytes)}, {"mimeType", media_type(image.bytes)}};
  if (!image.name.empty()) entry["name"] = to_utf8(image.name);
  builder.add("images", std::move(entry));
}

}  // namespace

Materials::Materials(Builder& builder, const Mesh& mesh, Notes& notes) : builder_(builder) {
  if (!mesh.appearance) return;
  const Appearance appearance =
      mesh.appearance->gltf.empty() ? convert_material_libraries(*mesh.appearance) : *mesh.appearance;
  builder.json.update(Json::parse(appearance.gltf));
  for (std::size_t m = 0; m < appearance.material_names.size(); ++m) {
    indices_.emplace(appearance.material_names[m], m);
  }
  for (const Appearance::Image& image : appearance.images) embed(builder, image, notes);
}

std::size_t Materials::index_of(const std::string& name) {
  const auto [entry, added] = indices_.try_emplace(name);
  if (added) {
    Json material{{"pbrMetallicRoughness", {{"metallicFactor", 0}, {"roughnessFactor", 0.6}}},
                  {"doubleSided", true}};
    material["name"] = to_utf8(name);
    entry->second = builder_.add("materials", std::move(material));
  }
  return entry->second;
}

}  // namespace pliant::io::gltf
