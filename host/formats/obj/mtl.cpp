#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "files/file_log.hpp"
#include "files/folder_index.hpp"
#include "files/input_file.hpp"
#include "files/json.hpp"
#include "files/text.hpp"
#include "formats/names.hpp"
#include "formats/obj/mtl.hpp"

namespace pliant::io {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  log_read(path);
  std::error_code error;
  return fs::is_regular_file(path, error);
}

/// The entry of a folder that has this name, or else the one that has it in another case.
fs::path entry_of(const fs::path& folder, const fs::path& name) {
  if (std::error_code error; fs::exists(folder / name, error)) return folder / name;
  std::vector<std::string> alike = names_in(folder, "");
  std::erase_if(alike, [wanted = lower_case(name.string())](const std::string& other) {
    return lower_case(other) != wanted;
  });
  return folder / (alike.size() == 1 ? fs::path(alike[0]) : name);
}

/// The file that a name means on Windows, where it may have quotes and backslashes, and case plays no part.
fs::path resolve(const fs::path& folder, std::string_view name) {
  if (name.size() > 1 && (name[0] == '"' || name[0] == '\'') && name.back() == name[0]) {
    name = name.substr(1, name.size() - 2);
  }
  std::string portable(name);
  std::replace(portable.begin(), portable.end(), '\\', '/');
  if (is_file(folder / portable)) return folder / portable;
  fs::path found = folder;
  for (const fs::path& part : fs::path(portable)) found = entry_of(found, part);
  return found;
}

/// A map statement's options come before its file name, which may hold spaces.
fs::path texture_file(const fs::path& folder, std::string_view statement) {
  constexpr std::size_t kMostWords = 64;
  std::string_view rest = trimmed(statement);
  for (std::size_t word = 0; word < kMostWords && !rest.empty();
       ++word, take_word(rest), rest = trimmed(rest)) {
    if (fs::path file = resolve(folder, rest); is_file(file)) return file;
  }
  // Exporters write paths of the artist's machine; the texture usually travels next to the library.
  std::string_view name = trimmed(statement);
  if (name.ends_with('"')) name.remove_suffix(1);
  return resolve(folder, name.substr(name.find_last_of("/\\\"") + 1));
}

bool names_texture(const std::string& key) {
  return key.starts_with("map_") || key == "bump" || key == "disp" || key == "decal" || key == "refl" ||
         key == "norm";
}

/// Added to a message about something that was not found by this name.
std::string_view blame_for(std::string_view name) {
  return to_utf8(name) == name ? "" : "; its name is not UTF-8, so save the file that gives it as UTF-8";
}

double unit_value(std::string_view word) {
  const double value = parse_number(word).value_or(1);
  return value >= 0 ? std::min(value, 1.0) : 0;
}

/// Turns libraries' statements into glTF's materials.
class Converter {
 public:
  void read_library(const fs::path& path) {
    if (!is_file(path)) {
      converted_.left_out.emplace_back(fmt::format("{} is missing, so its materials are plain{}",
                                                   to_utf8(path.string()),
                                                   blame_for(path.filename().string())));
      return;
    }
    const std::string text = decode_text(read_file(path), path.string());
    require_text(text, path.string());
    folder_ = path.parent_path();
    // A bump map is heights, which glTF lacks. Blender writes normal maps under that name, and nothing else.
    bumps_are_normals_ = text.find("Blender") < text.find_first_of("\r\n", text.find('#'));
    Lines lines(text, path.string());
    for (std::string_view line; lines.next(line);) {
      const std::string key = lower_case(take_word(line));
      if (key == "newmtl") {
        converted_.material_names.emplace_back(trimmed(line));
        gltf_["materials"].push_back(
            {{"name", stored_name(trimmed(line))},
             {"pbrMetallicRoughness", {{"metallicFactor", 0}, {"baseColorFactor", {1, 1, 1, 1}}}}});
      } else if (!converted_.material_names.empty()) {
        read_statement(key, line, gltf_["materials"].back());
      }
    }
  }

  /// `used` are the materials that the OBJ's faces have.
  Appearance finish(const std::vector<std::string>& used) && {
    const std::set<std::string> defined(converted_.material_names.begin(), converted_.material_names.end());
    const auto is_foreign = [](const std::string& name) { return !blame_for(name).empty(); };
    // A library that is missing has been named, and explains them.
    for (const std::string& name : converted_.left_out.empty() ? used : std::vector<std::string>()) {
      if (defined.contains(name)) continue;
      const bool by_encoding = is_foreign(name) || std::ranges::any_of(defined, is_foreign);
      converted_.left_out.emplace_back(fmt::format(
          "the material {} is in none of the OBJ's libraries, so it is plain{}", excerpt(stored_name(name)),
          by_encoding ? "; some of their names are not UTF-8, so save the OBJ and its libraries as UTF-8"
                      : ""));
      if (converted_.left_out.size() == kMostNamed) break;
    }
    converted_.gltf = gltf_.dump();
    if (!left_out_.empty()) {
      converted_.left_out.emplace_back(one_line(to_utf8(
          fmt::format("left out these statements of the materials, which glTF has no direct place for: {}",
                      fmt::join(left_out_, ", ")))));
    }
    return std::move(converted_);
  }

 private:
  void read_statement(const std::string& key, std::string_view line, Json& material) {
    Json& surface = material["pbrMetallicRoughness"];
    // A diffuse map replaces the diffuse colour, as in Blender.
    for (std::size_t k = 0; k < 3 && (key == "kd" || key == "map_kd"); ++k) {
      const bool mapped = key == "map_kd" || surface.contains("baseColorTexture");
      surface["baseColorFactor"][k] = mapped ? 1 : unit_value(take_word(line));
    }
    const bool bump = key == "bump" || key == "map_bump";
    if (key == "d") {
      surface["baseColorFactor"][3] = unit_value(take_word(line));
      if (surface["baseColorFactor"][3] < 1) material["alphaMode"] = "BLEND";
    } else if (key == "map_kd") {
      surface["baseColorTexture"] = texture(line);
    } else if (key == "norm" || key == "map_kn" || (bump && bumps_are_normals_)) {
      material["normalTexture"] = texture(line);
      const std::optional<double> strength = option(line, "-bm");
      if (strength && std::isfinite(*strength)) material["normalTexture"]["scale"] = *strength;
    } else if (key == "map_ke") {
      material["emissiveTexture"] = texture(line);
      material["emissiveFactor"] = {1, 1, 1};
    } else if (names_texture(key)) {
      left_out_.insert(bump ? key + " (a bump map)" : key);
    }
  }

  /// The first number after a map's option.
  static std::optional<double> option(std::string_view statement, std::string_view name) {
    while (!trimmed(statement).empty()) {
      if (take_word(statement) == name) return parse_number(take_word(statement));
    }
    return {};
  }

  Json texture(std::string_view statement) {
    if (option(statement, "-s").value_or(1) != 1 || option(statement, "-o").value_or(0) != 0) {
      left_out_.insert("a map's -s or -o");
    }
    const fs::path file = texture_file(folder_, statement);
    const auto [entry, added] = textures_.try_emplace(file, textures_.size());
    if (added) {
      gltf_["textures"].push_back({{"source", entry->second}});
      const std::string name = file.filename().string();
      if (blame_for(name).empty() || is_file(file)) {
        converted_.images.push_back({.name = name, .file = file});
      } else {
        converted_.images.push_back(
            {.name = name, .problem = fmt::format("{} is missing{}", excerpt(name), blame_for(name))});
      }
    }
    return {{"index", entry->second}};
  }

  static constexpr std::size_t kMostNamed = 3;

  Appearance converted_;
  Json gltf_ = Json::object();
  std::map<fs::path, std::size_t> textures_;
  std::set<std::string> left_out_;
  fs::path folder_;
  bool bumps_are_normals_ = false;
};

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

void guard_materials(const fs::path& library) {
  guard(library);
  if (FileStamp::of(library).size < 0) return;
  // These are relative paths, but for those that the library gives in full.
  std::vector<fs::path> textures;
  const fs::path folder = library.parent_path().lexically_proximate(fs::current_path());
  try {
    const FileLogScope unlogged(nullptr);
    const std::string text = read_text(library);
    Lines lines(text, "");
    for (std::string_view line; lines.next(line);) {
      if (names_texture(lower_case(take_word(line)))) textures.push_back(texture_file(folder, line));
    }
  } catch (const InputError&) {
    // It names nothing, and matters only to an output that takes the materials.
    return;
  }
  std::ranges::for_each(textures, log_name);
  std::ranges::for_each(textures, guard);
}

Appearance convert_material_libraries(const Appearance& appearance) {
  Converter converter;
  for (const fs::path& file : material_library_files(appearance)) converter.read_library(file);
  return std::move(converter).finish(appearance.material_names);
}

Appearance texture_materials(const fs::path& folder, const std::vector<std::string>& names) {
  Appearance appearance;
  appearance.only_textures = true;
  Json gltf;
  std::set<std::string> taken{""};
  for (std::size_t t = 0; t < names.size(); ++t) {
    const fs::path file = texture_file(folder, names[t]);
    std::string name = file.stem().string();
    while (!taken.insert(name).second) name += fmt::format("_{}", t);
    appearance.material_names.push_back(name);
    appearance.images.push_back({.name = file.filename().string(), .file = fs::absolute(file)});
    gltf["textures"].push_back({{"source", t}});
    gltf["materials"].push_back(
        {{"name", stored_name(name)},
         {"pbrMetallicRoughness", {{"metallicFactor", 0}, {"baseColorTexture", {{"index", t}}}}}});
  }
  appearance.gltf = gltf.dump();
  return appearance;
}

}  // namespace pliant::io
