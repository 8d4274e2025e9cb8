#include "preview/aim.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "formats/parts.hpp"
#include "mesh/name.hpp"

namespace pliant::preview {
namespace {

bool is_called(const Part& part, const std::string& name) {
  return !name.empty() && (name == part.object || name == part.group || name == part.material);
}

std::vector<Index> vertices_of_part(const Mesh& mesh, const std::string& name) {
  std::vector<Index> vertices;
  std::set<std::string> known;
  io::for_each_part(mesh, [&](const Part& part, std::size_t end_face) {
    known.insert({part.object, part.group, part.material});
    if (!is_called(part, name)) return;
    vertices.insert(vertices.end(), mesh.corners.begin() + mesh.face_offsets[part.first_face],
                    mesh.corners.begin() + mesh.face_offsets[end_face]);
  });
  known.erase("");
  if (vertices.empty()) {
    fail("{}: it has no object, group or material called '{}' to aim at; it has {}", name_of(mesh, "mesh"),
         name, known.empty() ? "no names" : fmt::format("{}", fmt::join(known, ", ")));
  }
  std::ranges::sort(vertices);
  vertices.erase(std::ranges::unique(vertices).begin(), vertices.end());
  return vertices;
}

}  // namespace

bool has_part(const Mesh& mesh, const std::string& name) {
  return std::ranges::any_of(mesh.parts, [&](const Part& part) { return is_called(part, name); });
}

Aim::Aim(const PreviewAim& aim, const Mesh& mesh) {
  if (const auto* point = std::get_if<Vec3>(&aim)) {
    if (!(norm(*point) < 1e100)) fail("the point to aim at is not finite, or too far away to draw");
    fixed_ = {*point};
  } else if (const auto* vertex = std::get_if<Index>(&aim)) {
    if (*vertex >= mesh.vertex_count()) {
      fail("{}: it has no vertex {} to aim at; it has {}", name_of(mesh, "mesh"), *vertex,
           counted_vertices(mesh.vertex_count()));
    }
    vertices_ = {*vertex};
  } else if (const auto* name = std::get_if<std::string>(&aim)) {
    vertices_ = vertices_of_part(mesh, *name);
  }
}

std::vector<Vec3> Aim::points(std::span<const Vec3> positions) const {
  std::vector<Vec3> points = fixed_;
  for (const Index v : vertices_) points.push_back(positions[v]);
  return points;
}

}  // namespace pliant::preview
