#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "pliant/io.hpp"

namespace pliant {

namespace io {
class AssetFile;
}

struct Appearance {
  /// A texture's file, or its bytes, or why it has neither.
  struct Image {
    std::string name{};
    std::filesystem::path file{};
    std::string bytes{};
    std::string problem{};

    friend bool operator==(const Image&, const Image&) = default;
  };

  /// An OBJ's `mtllib` statements, and the folder that they are relative to.
  std::vector<std::string> material_libraries;
  std::filesystem::path folder;
  /// The files that those named when the OBJ was read.
  std::vector<std::filesystem::path> library_files;

  /// A glTF's "materials", "textures", "samplers" and extension lists, as the text of one JSON object.
  std::string gltf;
  /// What `Part::material` calls each of those materials; for an OBJ, those that its faces use.
  std::vector<std::string> material_names;
  std::vector<Image> images;
  /// Whether each material is just the image of its index, as a PLY's are.
  bool only_textures = false;
  /// What could not be put as glTF, one sentence each.
  Notes left_out;

  /// As an FBX or USD file stated them.
  std::optional<UpAxis> up_axis;
  std::optional<double> meters_per_unit;
  /// An FBX file's right, up and front as rows, which say more than `up_axis` and may be left-handed.
  std::optional<Mat3> axes;

  /// What the mesh was read from, if that has bones, blendshapes, clips or hidden objects.
  std::shared_ptr<const io::AssetFile> file;
};

}  // namespace pliant
