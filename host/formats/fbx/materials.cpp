#include "formats/fbx/materials.hpp"

#include <algorithm>
#include <set>

#include "files/file_log.hpp"
#include "files/json.hpp"
#include "files/text.hpp"
#include "formats/names.hpp"

namespace pliant::io::fbx {
namespace {

/// The file at `name` if it lies within `folder`, links resolved; else empty.
std::filesystem::path file_within(const std::filesystem::path& folder, const std::filesystem::path& name) {
  std::error_code error;
  const std::filesystem::path root = std::filesystem::canonical(folder / ".", error);
  const std::filesystem::path way =
      std::filesystem::weakly_canonical(folder / name, error).lexically_relative(root);
  if (error || way.empty() || *way.begin() == "..") return {};
  log_read(folder / name);
  return std::filesystem::is_regular_file(folder / name, error) ? folder / name : std::filesystem::path();
}

/// glTF's name for the texture on a material's property; empty if it has no such thing.
std::string slot_of(std::string_view property) {
  if (property == "DiffuseColor" || property == "Maya|baseColor" || property.ends_with("|base_color_map")) {
    return "baseColorTexture";
  }
  if (property == "NormalMap" || property == "Maya|normalCamera") return "normalTexture";
  return property == "EmissiveColor" || property == "Maya|emissionColor" ? "emissiveTexture" : "";
}

class MaterialReader {
 public:
  explicit MaterialReader(const Document& document) : document_(document) {
    // Of the videos that name one file, only one holds its bytes.
    for (const Object& object : document.objects()) {
      if (!object.is("Video") || !document.file().is_binary()) continue;
      const Records records = object.record.children();
      const std::string_view bytes = records.find("Content").value().text;
      if (!bytes.empty()) embedded_.try_emplace(file_name(records), bytes);
    }
  }

  Materials read() && {
    for (const Object& object : document_.objects()) {
      if (object.is("Material")) add(object);
    }
    if (!result_.names.empty()) result_.appearance.gltf = gltf_.dump();
    return std::move(result_);
  }

 private:
  static std::string file_name(const Records& records) {
    std::string name;
    for (const std::string_view key : {"RelativeFilename", "FileName", "Filename"}) {
      if (name.empty()) name = one_line(records.find(key).value().text);
    }
    std::ranges::replace(name, '\\', '/');
    return name;
  }

  static std::string file_of(const Object& texture) {
    const Object* const video = texture.first("Video");
    return file_name((video != nullptr ? *video : texture).record.children());
  }

  /// Whether it shows the file that the material has for its colour, whose alpha glTF takes.
  static bool is_color_texture(const Object& material, const Object& texture) {
    return std::ranges::any_of(material.members, [&](const Object::Link& link) {
      return slot_of(link.property) == "baseColorTexture" && file_of(*link.object) == file_of(texture);
    });
  }

  void add(const Object& object) {
    document_.file().spend(256);
    std::string name = object.name();
    while (name.empty() || !taken_.insert(name).second) {
      name = fmt::format("{}_{}", name.empty() ? "material" : name, result_.names.size());
    }
    const Vec3 color = document_.properties(object).vector("DiffuseColor", {0.8, 0.8, 0.8});
    const auto unit = [](double channel) { return std::clamp(channel, 0.0, 1.0); };
    Json surface{{"metallicFactor", 0},
                 {"roughnessFactor", 0.6},
                 {"baseColorFactor", {unit(color.x), unit(color.y), unit(color.z), 1}}};
    Json material{{"name", stored_name(name)}, {"doubleSided", true}};
    for (const auto& [member, property] : object.members) {
      if (!member->is("Texture") && !member->is("LayeredTexture")) continue;
      // Blender writes a texture for an image that was never saved, with its folder for a file.
      if (member->is("Texture") && file_of(*member) == "." && !embedded_.contains(".")) continue;
      if (property.starts_with("Transparen") && is_color_texture(object, *member)) {
        // Blended surfaces are not sorted, and exporters link the alpha of opaque ones too.
        material["alphaMode"] = "MASK";
        continue;
      }
      const std::string slot = slot_of(property);
      Json& owner = slot == "baseColorTexture" ? surface : material;
      if (slot.empty() || !member->is("Texture") || owner.contains(slot)) {
        ++result_.lost_textures;
        continue;
      }
      owner[slot] = {{"index", texture_of(*member)}};
    }
    if (surface.contains("baseColorTexture")) surface.erase("baseColorFactor");
    if (material.contains("emissiveTexture")) material["emissiveFactor"] = {1, 1, 1};
    material["pbrMetallicRoughness"] = std::move(surface);
    gltf_["materials"].push_back(std::move(material));
    result_.appearance.material_names.push_back(name);
    result_.names[&object] = std::move(name);
  }

  std::size_t texture_of(const Object& texture) {
    const std::string name = file_of(texture);
    std::vector<Appearance::Image>& images = result_.appearance.images;
    const auto [entry, added] = textures_.try_emplace(name, images.size());
    if (!added) return entry->second;
    gltf_["textures"].push_back({{"source", images.size()}});
    Appearance::Image& image = images.emplace_back();
    image.name = std::filesystem::path(name).filename().string();
    if (const auto bytes = embedded_.find(name); bytes != embedded_.end()) {
      image.bytes = bytes->second;
      return entry->second;
    }
    // Exporters write paths of the artist's machine, and the texture usually travels next to the file.
    const std::filesystem::path folder = std::filesystem::path(document_.file().name()).parent_path();
    for (const std::string& place : {name, image.name}) {
      if (image.file.empty()) image.file = file_within(folder, place);
    }
    if (image.file.empty()) {
      image.problem =
          fmt::format("{} is not in the folder of {}", excerpt(image.name), document_.file().name());
    }
    return entry->second;
  }

  const Document& document_;
  std::map<std::string, std::string_view> embedded_;
  std::map<std::string, std::size_t> textures_;
  std::set<std::string> taken_;
  Json gltf_;
  Materials result_;
};

}  // namespace

Materials read_materials(const Document& document) { return MaterialReader(document).read(); }

}  // namespace pliant::io::fbx
