#include <algorithm>

#include "io/file_log.hpp"
#include "io/input_file.hpp"
#include "io/json.hpp"
#include "io/mtl.hpp"
#include "io/text.hpp"

namespace pliant::io {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  log_read(path);
  std::error_code error;
  return fs::is_regular_file(path, error);
}

fs::path resolve(const fs::path& folder, std::string_view name) {
  std::string portable(name);
  std::replace(portable.begin(), portable.end(), '\\', '/');
  return folder / portable;
}

/// A map statement's options come before its file name, which may hold spaces.
fs::path texture_file(const fs::path& folder, std::string_view statement) {
  for (std::string_view rest = trimmed(statement); !rest.empty(); take_word(rest), rest = trimmed(rest)) {
    if (is_file(resolve(folder, rest))) return resolve(folder, rest);
  }
  // Exporters write paths of the artist's machine; the texture usually travels next to the library.
  return folder / resolve(folder, trimmed(statement)).filename();
}

double unit_value(std::string_view word) {
  const double value = parse_number(word).value_or(1);
  return value >= 0 ? std::min(value, 1.0) : 0;
}

void read_library(const fs::path& path, Json& gltf, Appearance& converted) {
  const std::string text = decode_text(read_file(path), path.string());
  require_text(text, path.string());
  Lines lines(text, path.string());
  for (std::string_view line; lines.next(line);) {
    const std::string key = lower_case(take_word(line));
    if (key == "newmtl") {
      converted.material_names.emplace_back(trimmed(line));
      gltf["materials"].push_back(
          {{"name", to_utf8(trimmed(line))},
           {"pbrMetallicRoughness", {{"metallicFactor", 0}, {"baseColorFactor", {1, 1, 1, 1}}}}});
    }
    if (converted.material_names.empty()) continue;
    Json& material = gltf["materials"].back();
    Json& surface = material["pbrMetallicRoughness"];
    // A diffuse map replaces the diffuse colour, as in Blender.
    for (std::size_t k = 0; k < 3 && (key == "kd" || key == "map_kd"); ++k) {
      const bool mapped = key == "map_kd" || surface.contains("baseColorTexture");
      surface["baseColorFactor"][k] = mapped ? 1 : unit_value(take_word(line));
    }
    if (key == "d") {
      surface["baseColorFactor"][3] = unit_value(take_word(line));
      if (surface["baseColorFactor"][3] < 1) material["alphaMode"] = "BLEND";
    } else if (key == "map_kd") {
      const fs::path file = texture_file(path.parent_path(), line);
      auto& images = converted.images;
      const auto found =
          std::find_if(images.begin(), images.end(), [&](const auto& image) { return image.file == file; });
      surface["baseColorTexture"] = {{"index", found - images.begin()}};
      if (found != images.end()) continue;
      gltf["textures"].push_back({{"source", images.size()}});
      images.push_back({.name = file.filename().string(), .file = file});
    }
  }
}

}  // namespace

std::vector<fs::path> material_library_files(const Appearance& appearance) {
  std::vector<fs::path> files;
  for (const std::string& statement : appearance.material_libraries) {
    std::vector<fs::path> words;
    for (std::string_view rest = statement; !trimmed(rest).empty();) {
      words.push_back(resolve(appearance.folder, take_word(rest)));
    }
    const fs::path whole = resolve(appearance.folder, statement);
    if (is_file(whole) || std::none_of(words.begin(), words.end(), is_file)) words = {whole};
    files.insert(files.end(), words.begin(), words.end());
  }
  return files;
}

Appearance convert_material_libraries(const Appearance& appearance) {
  Appearance converted;
  Json gltf = Json::object();
  for (const fs::path& file : material_library_files(appearance)) {
    if (is_file(file)) read_library(file, gltf, converted);
  }
  converted.gltf = gltf.dump();
  return converted;
}

}  // namespace pliant::io
