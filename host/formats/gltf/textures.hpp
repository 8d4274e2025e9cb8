#pragma once

#include <vector>

#include "files/json.hpp"

namespace pliant::io::gltf {

/// A material's references to textures, its extensions' included. Each is an object with an "index".
inline std::vector<Json*> textures_of(Json& material) {
  std::vector<Json*> found;
  for (std::vector<Json*> open{&material}; !open.empty();) {
    Json& object = *open.back();
    open.pop_back();
    if (!object.is_object()) continue;
    for (const auto& [key, value] : object.items()) {
      if (key != "extras") {
        (key.ends_with("Texture") && value.contains("index") ? found : open).push_back(&value);
      }
    }
  }
  return found;
}

/// A reference's KHR_texture_transform, or null.
inline const Json* transform_of(const Json& texture) {
  const Json::json_pointer path("/extensions/KHR_texture_transform");
  return texture.contains(path) && texture[path].is_object() ? &texture[path] : nullptr;
}

/// The UV set that a reference reads.
inline std::size_t uv_set_of(const Json& texture) {
  for (const Json* object : {transform_of(texture), &texture}) {
    if (object != nullptr && object->contains("texCoord") && (*object)["texCoord"].is_number_unsigned()) {
      return (*object)["texCoord"];
    }
  }
  return 0;
}

inline constexpr std::size_t kMostUvSets = 8;

}  // namespace pliant::io::gltf
