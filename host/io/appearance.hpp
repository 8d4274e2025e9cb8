#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "pliant/io.hpp"

namespace pliant {

struct Appearance {
  /// A texture's file, or its bytes, or why it has neither.
  struct Image {
    std::string name{};
    std::filesystem::path file{};
    std::string bytes{};
    std::string problem{};
  };

  /// An OBJ's `mtllib` statements, and the folder that they are relative to.
  std::vector<std::string> material_libraries;
  std::filesystem::path folder;

  /// A glTF's "materials", "textures", "samplers" and extension lists, as the text of one JSON object.
  std::string gltf;
  /// What `Part::material` calls each of those materials.
  std::vector<std::string> material_names;
  std::vector<Image> images;

  /// As a USD file stated them.
  std::optional<UpAxis> up_axis;
  std::optional<double> meters_per_unit;
};

namespace io {

/// The files that an appearance's `mtllib` statements name; one statement may name several.
std::vector<std::filesystem::path> material_library_files(const Appearance& appearance);

/// An OBJ's diffuse colours, opacities and diffuse maps as glTF materials. Missing libraries are skipped.
Appearance convert_material_libraries(const Appearance& appearance);

}  // namespace io
}  // namespace pliant
