#pragma once

#include "formats/fbx/document.hpp"
#include "mesh/appearance.hpp"

namespace pliant::io::fbx {

struct Materials {
  /// Each material with its diffuse colour, and its diffuse, normal and emissive textures, in glTF's terms.
  Appearance appearance;
  /// No two are the same.
  std::map<const Object*, std::string> names;
  /// Textures of any other use.
  std::size_t lost_textures = 0;
};

Materials read_materials(const Document& document);

}  // namespace pliant::io::fbx
