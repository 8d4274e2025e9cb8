// Checks on markers and maps, whether they come from files or from a caller.

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "mesh/name.hpp"
#include "mesh/numbering.hpp"
#include "pairing/map.hpp"

namespace pliant {

void pairing::check_marker(const std::string& place, const Marker& marker, const Mesh& source,
                           const Mesh& target) {
  const auto check = [&](Index vertex, const Mesh& mesh, std::string_view role) {
    if (vertex < mesh.vertex_count()) return;
    fail("{}: {} vertex {} is out of range: {} has {}, numbered from 0", place, role, vertex,
         name_of(mesh, role), counted_vertices(mesh.vertex_count()));
  };
  check(marker.source, source, "source");
  check(marker.target, target, "target");
}

std::size_t Correspondence::matched_count() const {
  std::vector<char> matched(target_triangles.size());
  for (const Pair& pair : pairs) matched.at(pair.target) = 1;
  return static_cast<std::size_t>(std::count(matched.begin(), matched.end(), 1));
}

void pairing::check_map(const std::string& name, const Correspondence& map) {
  const auto check_side = [&](std::string_view side, const std::vector<Triangle>& triangles,
                              std::size_t vertex_count) {
    for (std::size_t t = 0; t < triangles.size(); ++t) {
      const Index highest = *std::max_element(triangles[t].begin(), triangles[t].end());
      if (highest >= vertex_count) {
        fail("{}: {} triangle {} uses vertex {}, but there are {}", name, side, t, highest, vertex_count);
      }
    }
  };
  check_side("source", map.source_triangles, map.source_vertex_count);
  check_side("target", map.target_triangles, map.target_vertex_count);
  for (std::size_t p = 0; p < map.pairs.size(); ++p) {
    if (map.pairs[p].source >= map.source_triangles.size() ||
        map.pairs[p].target >= map.target_triangles.size()) {
      fail("{}: pair {} names a triangle that the map does not have", name, p);
    }
  }
  if (map.same_vertices && map.source_vertex_count != map.target_vertex_count) {
    fail("{}: same_vertices is set, but the vertex counts differ", name);
  }
  const auto& [rotation, scale, translation] = map.alignment;
  const Mat3 square = rotation * transpose(rotation);
  const double skew = norm(square.x - Mat3{}.x) + norm(square.y - Mat3{}.y) + norm(square.z - Mat3{}.z);
  if (!(skew < 1e-6 && scale > 0 && std::isfinite(scale) && is_finite(translation))) {
    fail("{}: the alignment must be a rotation or a reflection, a scale above 0 and a finite translation",
         name);
  }
}

void pairing::check_map(const std::string& name, const Correspondence& map, const Mesh& source,
                        const Mesh& target) {
  check_map(name, map);
  const auto check = [&](const Mesh& mesh, std::string_view role, std::size_t vertex_count,
                         std::span<const Triangle> triangles) {
    validate(mesh);
    if (mesh.vertex_count() != vertex_count) {
      fail("{}: it was made for a {} of {}, but {} has {}; make the map again", name, role,
           counted_vertices(vertex_count), name_of(mesh, role), mesh.vertex_count());
    }
    if (numbered_differently(triangles, mesh)) {
      fail(
          "{}: it was made for a {} with other faces than {}, or its vertices were renumbered; make the map "
          "again",
          name, role, name_of(mesh, role));
    }
  };
  check(source, "source", map.source_vertex_count, map.source_triangles);
  check(target, "target", map.target_vertex_count, map.target_triangles);
}

}  // namespace pliant
