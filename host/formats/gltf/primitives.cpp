#include "formats/gltf/primitives.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "formats/corner_uv.hpp"
#include "formats/parts.hpp"
#include "mesh/triangulate.hpp"

namespace pliant::io::gltf {
namespace {

/// The mesh's vertices, and then a copy for each further UV and normal that one has.
struct SplitVertices {
  SplitVertices(const Mesh& mesh, const Normals& normals)
      : vertex(mesh.vertex_count()), corner(mesh.vertex_count(), kNoIndex), of_corner(mesh.corners) {
    std::iota(vertex.begin(), vertex.end(), Index{0});
    const auto key = [&](Index c) {
      return std::tuple(mesh.corners[c], normals.of_corner()[c], uv_of(mesh, c));
    };
    std::map<std::tuple<Index, Index, Uv>, Index> copies;
    for (Index c = 0; c < mesh.corners.size(); ++c) {
      const Index v = mesh.corners[c];
      if (corner[v] == kNoIndex) corner[v] = c;
      if (key(c) == key(corner[v])) continue;
      const auto [entry, added] = copies.try_emplace(key(c), static_cast<Index>(vertex.size()));
      of_corner[c] = entry->second;
      if (!added) continue;
      vertex.push_back(v);
      corner.push_back(c);
    }
  }

  std::vector<Index> vertex;
  std::vector<Index> corner;
  std::vector<Index> of_corner;
};

/// With indices of the split vertices.
std::vector<Primitives::Primitive> grouped(const Mesh& mesh, const SplitVertices& split, bool by_material) {
  const std::vector<Triangle> triangles = triangulate_corners(mesh);
  std::vector<Primitives::Primitive> groups;
  std::map<std::tuple<std::string, std::string, std::string>, std::size_t> group_of;
  for_each_part(mesh, [&](const Part& part, std::size_t end_face) {
    const Part names = by_material ? Part{.material = part.material} : part;
    const auto [entry, added] =
        group_of.try_emplace({names.object, names.group, names.material}, groups.size());
    if (added) groups.push_back({names});
    for (std::size_t t = first_triangle(mesh, part.first_face); t < first_triangle(mesh, end_face); ++t) {
      for (const Index c : triangles[t]) groups[entry->second].indices.push_back(split.of_corner[c]);
    }
  });
  return groups;
}

/// Each group's vertices, rising. One that is in no face goes with the vertex before it.
std::vector<std::vector<Index>> vertices_of(const std::vector<Primitives::Primitive>& groups,
                                            std::size_t count) {
  std::vector<std::vector<Index>> vertices(groups.size());
  std::vector<Index> last_group(count, kNoIndex);
  for (Index g = 0; g < groups.size(); ++g) {
    for (const Index v : groups[g].indices) {
      if (std::exchange(last_group[v], g) != g) vertices[g].push_back(v);
    }
  }
  for (Index v = 0; v < count; ++v) {
    if (last_group[v] != kNoIndex) continue;
    last_group[v] = v == 0 ? 0 : last_group[v - 1];
    vertices[last_group[v]].push_back(v);
  }
  for (std::vector<Index>& own : vertices) std::sort(own.begin(), own.end());
  return vertices;
}

}  // namespace

Primitives::Primitives(const Mesh& mesh, const Normals& normals, std::size_t most) {
  const SplitVertices split(mesh, normals);
  seam_copies = split.vertex.size() - mesh.vertex_count();
  list = grouped(mesh, split, false);
  if (const std::size_t named = list.size(); named > most) {
    std::vector<Primitive> fewer = grouped(mesh, split, true);
    lost_names = fewer.size() < named;
    if (lost_names) list = std::move(fewer);
  }
  const std::vector<std::vector<Index>> vertices = vertices_of(list, split.vertex.size());
  std::vector<Index> place(split.vertex.size());
  for (std::size_t p = 0; p < list.size(); ++p) {
    for (const Index v : vertices[p]) {
      place[v] = static_cast<Index>(number.size() - starts.back());
      number.push_back(v);
      vertex.push_back(split.vertex[v]);
      corner.push_back(split.corner[v]);
      normal.push_back(corner.back() == kNoIndex ? kNoIndex : normals.of_corner()[corner.back()]);
    }
    for (Index& v : list[p].indices) v = place[v];
    starts.push_back(number.size());
  }
}

bool Primitives::in_order() const {
  return std::ranges::adjacent_find(number, std::greater_equal()) == number.end();
}

}  // namespace pliant::io::gltf
