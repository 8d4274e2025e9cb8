#pragma once

#include <span>
#include <string>
#include <vector>

#include "formats/gltf/builder.hpp"
#include "formats/gltf/geometry.hpp"
#include "pliant/asset.hpp"

namespace pliant {

/// A glTF file in memory, and where each part of its asset lies in it. Extensions refer to nodes, meshes and
/// materials by number, so a writer that starts from this and keeps the numbers need not understand them.
struct Original {
  /// Vertices that primitives of one mesh share.
  struct Block {
    /// Into `Object::nodes`.
    std::size_t piece = 0;
    std::vector<std::size_t> primitives{};
    /// The asset's vertex for each, less the object's first.
    std::vector<Index> vertices{};
  };
  struct Object {
    std::vector<std::size_t> nodes;
    /// Null if it cannot take more morph targets, as several objects show its mesh.
    std::shared_ptr<const std::vector<Block>> blocks;
    /// From the asset's coordinates to those that its vertices are stored in.
    Mat3 to_stored;
  };

  /// `places` took each object's vertices from the file to `whole`.
  Original(io::gltf::Geometry& geometry, Asset whole, std::span<const Affine> places);

  /// The asset as it was read.
  Asset asset;
  io::Json json;
  /// Each buffer view, unpacked.
  std::vector<std::string> views;
  /// Empty, unless some image lies outside the views.
  std::vector<Appearance::Image> images;
  /// Each joint's node, or `kNoIndex`.
  std::vector<Index> nodes;
  std::vector<Object> objects;
};

namespace io::gltf {

/// Starts an empty builder with a file's `edited` JSON, but for the animations that `kept` does not mark and
/// the data that is no longer used. Buffers and images that lay beside it are taken in. Returns the kept
/// animations, each at its old index.
Json copy_original(const Original& original, Json edited, const std::vector<char>& kept, Builder& builder,
                   Notes& notes);

/// Whether the asset differs from its original only in what `write_over_original` can change.
bool fits_original(const Asset& asset);
void write_over_original(const Asset& asset, Builder& builder, Notes& notes);

}  // namespace io::gltf
}  // namespace pliant
