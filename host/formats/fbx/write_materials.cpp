// glTF's materials as FBX's Phong ones, with their images inside the file.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "files/input_file.hpp"
#include "formats/fbx/write.hpp"
#include "formats/gltf/textures.hpp"
#include "formats/names.hpp"
#include "formats/obj/mtl.hpp"

namespace pliant::io::fbx::out {
namespace {

/// Null where there is nothing. Readers pass materials through as they are, so any part may be amiss.
const Json& at(const Json& json, const std::string& path) {
  static const Json kNothing;
  const Json::json_pointer pointer(path);
  return json.contains(pointer) ? json[pointer] : kNothing;
}

double number_at(const Json& json, const std::string& path, double otherwise) {
  const Json& found = at(json, path);
  return found.is_number() ? found.get<double>() : otherwise;
}

Vec3 vector_at(const Json& json, const std::string& path, double otherwise) {
  return {number_at(json, path + "/0", otherwise), number_at(json, path + "/1", otherwise),
          number_at(json, path + "/2", otherwise)};
}

/// The entry of one of glTF's lists that an index names, or null.
const Json& entry_of(const Json& gltf, std::string_view list, const Json& index) {
  return at(gltf, fmt::format("/{}/{}", list, index.is_number_unsigned() ? index.dump() : "-"));
}

/// Importers pick an image's decoder by its name.
std::string extension_of(const Appearance::Image& image, std::string_view bytes) {
  if (bytes.starts_with("\x89PNG")) return ".png";
  if (bytes.starts_with("\xFF\xD8\xFF")) return ".jpg";
  if (bytes.starts_with("RIFF")) return ".webp";
  return std::filesystem::path(image.file.empty() ? image.name : image.file.string()).extension().string();
}

class MaterialWriter {
 public:
  MaterialWriter(Graph& graph, const Appearance& appearance, Notes& notes)
      : graph_(graph),
        appearance_(appearance),
        gltf_(appearance.gltf.empty() ? Json() : Json::parse(appearance.gltf)),
        notes_(notes) {
    for (std::size_t m = 0; m < appearance.material_names.size(); ++m) {
      numbers_.emplace(appearance.material_names[m], m);
    }
  }

  /// A name that has no definition gets a plain material.
  Id add(const std::string& name) {
    const auto number = numbers_.find(name);
    Json material = number == numbers_.end() ? Json() : entry_of(gltf_, "materials", number->second);
    const Json& surface = at(material, "/pbrMetallicRoughness");
    const Json& alpha_mode = at(material, "/alphaMode");
    const bool has_alpha = alpha_mode == "BLEND" || alpha_mode == "MASK";

    const auto [id, record] = graph_.add("Material", "Material", name.empty() ? "default" : name);
    record.add("Version", 102);
    record.add("ShadingModel", "phong");
    record.add("MultiLayer", 0);
    Element& properties = record.add("Properties70");
    const auto set = [&](const std::string& part, const Vec3& color, const std::string& amount,
                         double factor) {
      properties.set_animatable(part + "Color", "Color", color);
      properties.set_animatable(amount + "Factor", "Number", factor);
    };
    const Vec3 base = vector_at(surface, "/baseColorFactor", 1);
    const double opacity = has_alpha ? number_at(surface, "/baseColorFactor/3", 1) : 1;
    set("Diffuse", base, "Diffuse", 1);
    set("Ambient", {}, "Ambient", 1);
    set("Emissive", vector_at(material, "/emissiveFactor", 0), "Emissive",
        number_at(material, "/extensions/KHR_materials_emissive_strength/emissiveStrength", 1));
    set("Transparent", opacity < 1 ? Vec3{1, 1, 1} : Vec3{}, "Transparency", 1 - opacity);
    properties.set_double("Opacity", opacity);
    // FBX has no metal and no roughness. These are the terms in which Blender stores and reads them.
    set("Specular", {1, 1, 1}, "Specular", 0.25);
    set("Reflection", base, "Reflection", number_at(surface, "/metallicFactor", material.is_null() ? 0 : 1));
    const double shininess = std::pow(10 * (1 - number_at(surface, "/roughnessFactor", 1)), 2);
    properties.set_animatable("ShininessExponent", "Number", shininess);
    properties.set_double("Shininess", shininess);

    std::size_t kept = 0;
    const auto connect = [&](const Json& reference, std::string_view property) -> std::optional<Id> {
      const std::optional<std::size_t> image = image_of(reference);
      if (!image) return {};
      ++kept;
      const std::optional<Id> texture = add_texture(reference, *image);
      if (texture) graph_.connect(*texture, id, property);
      return texture;
    };
    const std::optional<Id> diffuse = connect(at(surface, "/baseColorTexture"), "DiffuseColor");
    if (diffuse && has_alpha) graph_.connect(*diffuse, id, "TransparentColor");
    connect(at(material, "/normalTexture"), "NormalMap");
    connect(at(material, "/emissiveTexture"), "EmissiveColor");
    lost_textures_ += std::max(gltf::textures_of(material).size(), kept) - kept;
    return id;
  }

  void note_losses() const {
    if (lost_textures_ > 0) {
      notes_.emplace_back(
          fmt::format("left out {}; only those for colour, normals and emission are kept, and none in KTX2",
                      counted(lost_textures_, "texture")));
    }
    if (turned_textures_ > 0) {
      notes_.emplace_back(fmt::format("left out the rotation of {}", counted(turned_textures_, "texture")));
    }
  }

 private:
  struct Video {
    Id id;
    std::string file_name;
  };

  [[nodiscard]] std::optional<std::size_t> image_of(const Json& reference) const {
    const Json& texture = entry_of(gltf_, "textures", at(reference, "/index"));
    for (const char* const path : {"/source", "/extensions/EXT_texture_webp/source"}) {
      const Json& source = at(texture, path);
      if (source.is_number_unsigned() && source < appearance_.images.size()) return source.get<std::size_t>();
    }
    return {};
  }

  /// Importers unpack every image into one folder, which may not tell capitals from small letters.
  std::string file_name_of(const Appearance::Image& image, std::string_view bytes) {
    const auto plain = [](std::string name) {
      std::ranges::replace_if(
          name, [](unsigned char c) { return c < ' ' || std::strchr("<>:\"/\\|?*", c) != nullptr; }, '_');
      return stored_name(name);
    };
    const std::string stem = std::filesystem::path(plain(image.name.empty() ? "image" : image.name)).stem();
    const std::string extension = plain(extension_of(image, bytes));
    std::string name = stem + extension;
    for (int number = 2; !file_names_.insert(lower_case(name)).second; ++number) {
      name = fmt::format("{}_{}{}", stem, number, extension);
    }
    return name;
  }

  std::optional<Video> add_video(const Appearance::Image& image) {
    std::string bytes;
    try {
      if (!image.problem.empty()) fail("{}", image.problem);
      bytes = image.file.empty() ? image.bytes : read_file(image.file);
    } catch (const InputError& error) {
      notes_.emplace_back(fmt::format("a texture is left out: {}", error.what()));
      return {};
    }
    std::string name = file_name_of(image, bytes);
    const auto [id, video] = graph_.add("Video", "Video", name, "Clip");
    video.add("Type", "Clip");
    video.add("Properties70").add("P", "Path", "KString", "XRefUrl", "", name);
    video.add("UseMipMap", 0);
    video.add("Filename", name);
    video.add("RelativeFilename", name);
    video.add("Content", Raw{bytes});
    return Video{id, std::move(name)};
  }

  std::optional<Id> add_texture(const Json& reference, std::size_t image) {
    const auto [entry, added] = videos_.try_emplace(image);
    if (added) entry->second = add_video(appearance_.images[image]);
    if (!entry->second) return {};
    const auto& [video, name] = *entry->second;

    const auto [id, texture] = graph_.add("Texture", "Texture", name);
    texture.add("Type", "TextureVideoClip");
    texture.add("Version", 202);
    texture.add("TextureName", label_of(name, "Texture"));
    place(reference, texture.add("Properties70"));
    texture.add("Media", label_of(name, "Video"));
    texture.add("FileName", name);
    texture.add("RelativeFilename", name);
    graph_.connect(video, id);
    return id;
  }

  void place(const Json& reference, Element& properties) {
    constexpr int kClampToEdge = 33071;
    const Json& texture = entry_of(gltf_, "textures", at(reference, "/index"));
    const Json& sampler = entry_of(gltf_, "samplers", at(texture, "/sampler"));
    properties.set_text("UVSet", uv_set_name(gltf::uv_set_of(reference)));
    properties.set_enum("WrapModeU", at(sampler, "/wrapS") == kClampToEdge ? 1 : 0);
    properties.set_enum("WrapModeV", at(sampler, "/wrapT") == kClampToEdge ? 1 : 0);
    properties.set_bool("UseMaterial", true);
    const Json* const transform = gltf::transform_of(reference);
    if (transform == nullptr) return;
    // glTF's v runs down.
    const Vec3 scale = vector_at(*transform, "/scale", 1);
    const Vec3 offset = vector_at(*transform, "/offset", 0);
    properties.set_animatable("Translation", "Vector", Vec3{offset.x, 1 - scale.y - offset.y, 0});
    properties.set_animatable("Scaling", "Vector", scale);
    if (number_at(*transform, "/rotation", 0) != 0) ++turned_textures_;
  }

  Graph& graph_;
  const Appearance& appearance_;
  const Json gltf_;
  Notes& notes_;
  std::map<std::string, std::size_t> numbers_;
  /// By image; empty for one that cannot be had.
  std::map<std::size_t, std::optional<Video>> videos_;
  std::set<std::string> file_names_;
  std::size_t lost_textures_ = 0;
  std::size_t turned_textures_ = 0;
};

}  // namespace

std::string uv_set_name(std::size_t set) { return set == 0 ? "UVMap" : fmt::format("UVMap{}", set + 1); }

std::map<std::string, Id> add_materials(Graph& graph, const Mesh& mesh, Notes& notes) {
  std::map<std::string, Id> ids;
  if (std::ranges::all_of(mesh.parts, [](const Part& part) { return part.material.empty(); })) return ids;
  const Appearance appearance = !mesh.appearance                ? Appearance{}
                                : mesh.appearance->gltf.empty() ? convert_material_libraries(*mesh.appearance)
                                                                : *mesh.appearance;
  notes.insert(notes.end(), appearance.left_out.begin(), appearance.left_out.end());
  MaterialWriter writer(graph, appearance, notes);
  for (const Part& part : mesh.parts) {
    if (!ids.contains(part.material)) ids.emplace(part.material, writer.add(part.material));
  }
  writer.note_losses();
  return ids;
}

}  // namespace pliant::io::fbx::out
