#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "formats/gltf/builder.hpp"
#include "pliant/io.hpp"

namespace pliant::io::gltf {

/// Stores an image's bytes, and returns its entry. One that cannot be had is white, with a note.
Json embed(Builder& builder, Appearance::Image image, Notes& notes);

/// Copies a mesh's materials into a GLB, embedding their textures.
class Materials {
 public:
  Materials(Builder& builder, const Mesh& mesh, Notes& notes);

  /// A name that the mesh has no definition for gets a plain material.
  std::size_t index_of(const std::string& name);
  /// How many UV sets the material's textures need.
  std::size_t uv_sets_of(std::size_t material);

 private:
  Builder& builder_;
  std::map<std::string, std::size_t> indices_;
};

}  // namespace pliant::io::gltf
