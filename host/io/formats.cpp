#include "io/formats.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "io/input_file.hpp"
#include "io/text.hpp"

namespace pliant::io {
namespace {

constexpr std::array kFormats{Format{".obj", read_obj, nullptr, obj_encoder, nullptr},
                              Format{".ply", read_ply, nullptr, ply_encoder, nullptr},
                              Format{".off", read_off, nullptr, nullptr, nullptr},
                              Format{".stl", read_stl, nullptr, nullptr, nullptr},
                              Format{".gltf", read_gltf, open_gltf, nullptr, nullptr},
                              Format{".glb", read_gltf, open_gltf, nullptr, glb_sink},
                              Format{".npy", nullptr, open_npy, nullptr, npy_sink},
                              Format{".pc2", nullptr, open_pc2, nullptr, pc2_sink},
                              Format{".mdd", nullptr, open_mdd, nullptr, mdd_sink}};

const Format& require(const Path& path, std::string_view verb, bool (*suits)(const Format&)) {
  const Format* format = find_format(path);
  if (format != nullptr && suits(*format)) return *format;
  std::string known;
  for (const Format& other : kFormats) {
    if (suits(other)) known += fmt::format("{}{}", known.empty() ? "" : ", ", other.extension);
  }
  fail("{}: the extension picks the format, and Pliant cannot {} {}; use {}", path.string(), verb,
       path.has_extension() ? excerpt(path.extension().string()) : "a file that has none", known);
}

}  // namespace

const Format* find_format(const Path& path) {
  const std::string extension = extension_of(path);
  const auto* found = std::find_if(kFormats.begin(), kFormats.end(),
                                   [&](const Format& f) { return f.extension == extension; });
  return found == kFormats.end() ? nullptr : found;
}

const Format& input_format(const Path& path) {
  return require(path, "read", [](const Format&) { return true; });
}

const Format& output_format(const Path& path) {
  return require(path, "write", [](const Format& f) { return f.encoder != nullptr || f.sink != nullptr; });
}

}  // namespace pliant::io
