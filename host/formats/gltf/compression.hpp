#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "files/json.hpp"

// The two ways in which glTF's data is compressed. Each is done by its own library.

namespace pliant::io::gltf {

/// An array as a glTF's buffer would hold it.
struct DecodedArray {
  std::shared_ptr<const std::string> bytes;
  std::size_t count = 0;
  std::size_t components = 1;
  std::size_t component_type = 0;
};

/// One primitive of KHR_draco_mesh_compression. Its indices are of triangles, whatever its mode.
struct DracoPrimitive {
  DecodedArray indices;
  /// By Draco's own number for each.
  std::map<std::size_t, DecodedArray> attributes;
};

/// Errors name `extension`, the object that describes the bytes.
DracoPrimitive decode_draco(std::string_view bytes, const JsonView& extension);
/// One buffer view of EXT_meshopt_compression.
std::string decode_meshopt(std::string_view bytes, const JsonView& extension);

/// What a view holds, as far as packing it needs to know.
struct Packing {
  std::size_t stride = 0;
  /// A power of two that its floats are multiples of, or 0.
  double step = 0;
  bool indices = false;
};

struct PackedView {
  std::string bytes;
  /// The view's EXT_meshopt_compression, but for where the bytes lie.
  Json description;
};

/// It loses nothing. None if meshopt cannot pack these bytes, or would not save what describing that takes.
std::optional<PackedView> encode_meshopt(std::string_view bytes, const Packing& packing);

}  // namespace pliant::io::gltf
