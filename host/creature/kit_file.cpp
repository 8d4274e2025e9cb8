#include <algorithm>
#include <tuple>

#include "creature/anatomy.hpp"
#include "files/output_file.hpp"
#include "io/clip.hpp"

namespace pliant {
namespace {

using creature::kRoleNames;
using Path = std::filesystem::path;

/// The turn that brings the named axis onto +x, and keeps y up where it can.
Mat3 onto_x(const io::JsonView& json) {
  const auto about = [](const Vec3& axis, double degrees) { return rotation_about(axis, degrees * kDegree); };
  return json.choice<Mat3>({{"+x", {}},
                            {"-x", about({0, 1, 0}, 180)},
                            {"+y", about({0, 0, 1}, -90)},
                            {"-y", about({0, 0, 1}, 90)},
                            {"+z", about({0, 1, 0}, 90)},
                            {"-z", about({0, 1, 0}, -90)}});
}

KitPart read_part(const io::JsonView& json, io::NamedFiles& files) {
  if (json.raw().is_string()) return {files.read(json, read_mesh)};
  json.allow_only({"mesh", "along", "animation", "clip", "fps"});
  KitPart part{files.read(json["mesh"], read_mesh)};
  if (part.mesh.vertex_count() > kMaxPartVertices) {
    json["mesh"].error("its vertices are past the limit of {}", kMaxPartVertices);
  }
  if (json.has("animation") || json.has("clip")) {
    files.read(json[json.has("animation") ? "animation" : "mesh"], [&](const Path& path) {
      std::tie(part.animation, part.fps) = io::read_clip(path, json, "clip", part.mesh, kMaxPartFrames);
    });
  }
  if (json.has("fps")) part.fps = json["fps"].fps();
  const Affine turn{json.has("along") ? onto_x(json["along"]) : Mat3{}};
  for (const std::span<Vec3> points : {std::span(part.mesh.positions), part.animation.positions()}) {
    std::transform(points.begin(), points.end(), points.begin(), turn);
  }
  return part;
}

}  // namespace

KitParts read_kit(const Path& path, std::vector<Path>* files) {
  const io::Json document = io::read_json(path);
  const io::JsonView json(document, path.string());
  json.require_version();
  json.allow_only({"version", "head", "body", "junction", "tail", "fin"});
  for (const char* role : kRoleNames) {
    if (!json.has(role)) {
      json.error("\"{}\" is missing; a kit names a head, body, junction, tail and fin", role);
    }
  }
  io::NamedFiles named(path);
  KitParts parts;
  for (std::size_t r = 0; r < parts.size(); ++r) parts[r] = read_part(json[kRoleNames[r]], named);
  if (files != nullptr) *files = named.paths();
  return parts;
}

void write_kit(const Path& path, const KitParts& parts) {
  nlohmann::ordered_json json{{"version", 1}};
  for (std::size_t r = 0; r < parts.size(); ++r) {
    const std::string stem = fmt::format("{}-{}", path.stem().string(), kRoleNames[r]);
    auto& entry = json[kRoleNames[r]] = {{"mesh", io::to_utf8(stem) + ".obj"}};
    write_mesh(path.parent_path() / (stem + ".obj"), parts[r].mesh);
    if (parts[r].animation.frame_count() == 0) continue;
    write_animation(path.parent_path() / (stem + ".npy"), parts[r].mesh, parts[r].animation);
    entry.update({{"animation", io::to_utf8(stem) + ".npy"}, {"fps", parts[r].fps}});
  }
  io::write_file(path, json.dump(1) + '\n');
}

}  // namespace pliant
