// The map file: JSON, whatever its extension. docs/formats.md gives its keys.

#include <fmt/format.h>

#include "files/json.hpp"
#include "files/output_file.hpp"
#include "pairing/map.hpp"

namespace pliant {
namespace {

/// A flat list of indices, in groups of `group`.
std::vector<Index> read_indices(const io::JsonView& list, std::size_t group) {
  if (list.size() % group != 0) list.error("the length {} is not a multiple of {}", list.size(), group);
  std::vector<Index> indices;
  indices.reserve(list.size());
  for (const io::Json& value : list.raw()) {
    const bool plain = value.is_number_unsigned() && value.get<std::uint64_t>() < kNoIndex;
    indices.push_back(plain ? value.get<Index>()
                            : static_cast<Index>(list.at(indices.size()).count(kNoIndex)));
  }
  return indices;
}

void read_side(const io::JsonView& side, std::size_t& vertex_count, std::vector<Triangle>& triangles) {
  side.allow_only({"vertices", "triangles"});
  vertex_count = side["vertices"].count(kMaxVertices + 1);
  const std::vector<Index> flat = read_indices(side["triangles"], 3);
  for (std::size_t i = 0; i < flat.size(); i += 3) triangles.push_back({flat[i], flat[i + 1], flat[i + 2]});
}

std::string side_text(std::size_t vertex_count, const std::vector<Triangle>& triangles) {
  std::vector<Index> flat;
  for (const Triangle& t : triangles) flat.insert(flat.end(), t.begin(), t.end());
  return fmt::format(R"({{"vertices": {}, "triangles": [{}]}})", vertex_count, fmt::join(flat, ","));
}

std::string text_of(const Vec3& v) { return fmt::format("{}, {}, {}", v.x, v.y, v.z); }

}  // namespace

Correspondence read_map(const std::filesystem::path& path) {
  const io::Json json = io::read_json(path);
  const io::JsonView root(json, path.string());
  root.require_version();
  root.allow_only({"version", "alignment", "same_vertices", "source", "target", "pairs"});

  Correspondence map;
  const io::JsonView alignment = root["alignment"];
  alignment.allow_only({"rotation", "scale", "translation"});
  const std::vector<double> r = alignment["rotation"].numbers(9);
  const std::vector<double> t = alignment["translation"].numbers(3);
  map.alignment = {{{r[0], r[1], r[2]}, {r[3], r[4], r[5]}, {r[6], r[7], r[8]}},
                   alignment["scale"].number(),
                   {t[0], t[1], t[2]}};
  map.same_vertices = root["same_vertices"].boolean();
  read_side(root["source"], map.source_vertex_count, map.source_triangles);
  read_side(root["target"], map.target_vertex_count, map.target_triangles);
  const std::vector<Index> pairs = read_indices(root["pairs"], 2);
  for (std::size_t i = 0; i < pairs.size(); i += 2) map.pairs.push_back({pairs[i], pairs[i + 1]});
  pairing::check_map(path.string(), map);
  return map;
}

void write_map(const std::filesystem::path& path, const Correspondence& map) {
  pairing::check_map("the map", map);
  std::vector<Index> pairs;
  for (const auto& [source, target] : map.pairs) pairs.insert(pairs.end(), {source, target});
  const auto& [rotation, scale, translation] = map.alignment;
  io::write_file(
      path,
      fmt::format(R"({{
"version": 1,
"alignment": {{"rotation": [{}, {}, {}], "scale": {}, "translation": [{}]}},
"same_vertices": {},
"source": {},
"target": {},
"pairs": [{}]
}}
)",
                  text_of(rotation.x), text_of(rotation.y), text_of(rotation.z), scale, text_of(translation),
                  map.same_vertices, side_text(map.source_vertex_count, map.source_triangles),
                  side_text(map.target_vertex_count, map.target_triangles), fmt::join(pairs, ",")));
}

}  // namespace pliant
