#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "files/json.hpp"
#include "support/scratch.hpp"

namespace pliant::test {

/// A glTF written by hand, with one buffer beside it.
struct GltfFile {
  using Json = io::Json;

  /// Each returns the index of what it added.
  std::size_t add(const char* list, Json entry) {
    json[list].push_back(std::move(entry));
    return json[list].size() - 1;
  }

  template <class T>
  std::size_t accessor(const std::vector<T>& values, int component, const std::string& type) {
    const std::size_t width = type == "SCALAR" ? 1 : type == "MAT4" ? 16 : type.back() - '0';
    const std::size_t size = values.size() * sizeof(T);
    const std::size_t view =
        add("bufferViews", {{"buffer", 0}, {"byteOffset", bytes.size()}, {"byteLength", size}});
    bytes.append(reinterpret_cast<const char*>(values.data()), size).append(-size % 4, '\0');
    return add("accessors", {{"bufferView", view},
                             {"componentType", component},
                             {"type", type},
                             {"count", values.size() / width}});
  }
  std::size_t floats(const std::vector<float>& values, const std::string& type) {
    return accessor(values, 5126, type);
  }
  std::size_t shorts(const std::vector<std::uint16_t>& values, const std::string& type) {
    return accessor(values, 5123, type);
  }

  std::size_t mesh(const Json& attributes) {
    return add("meshes", {{"primitives", Json::array({{{"attributes", attributes}}})}});
  }

  std::size_t clip(const std::string& name, std::size_t node, const std::string& path,
                   const std::vector<float>& times, const std::vector<float>& values) {
    const Json sampler{{"input", floats(times, "SCALAR")},
                       {"output", floats(values, path == "rotation" ? "VEC4" : "VEC3")}};
    const Json channel{{"sampler", 0}, {"target", {{"node", node}, {"path", path}}}};
    return add("animations",
               {{"name", name}, {"samplers", Json::array({sampler})}, {"channels", Json::array({channel})}});
  }

  std::filesystem::path write(const Scratch& scratch) {
    scratch.write("made.bin", bytes);
    json["buffers"] = Json::array({{{"uri", "made.bin"}, {"byteLength", bytes.size()}}});
    return scratch.write("made.gltf", json.dump());
  }

  Json json{{"asset", {{"version", "2.0"}}}};
  std::string bytes;
};

}  // namespace pliant::test
