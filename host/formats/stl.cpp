// STL has no indices, so corners at exactly the same place become one vertex, in order of first use.

#include <algorithm>
#include <cstdint>

#include "files/bytes.hpp"
#include "files/input_file.hpp"
#include "files/text.hpp"
#include "formats/formats.hpp"
#include "formats/parts.hpp"
#include "mesh/weld.hpp"

namespace pliant::io {
namespace {

constexpr std::size_t kHeaderSize = 84;
constexpr std::size_t kFacetSize = 50;

/// Ends a face made of the positions added since the last one.
void end_face(Mesh& mesh) { mesh.face_offsets.push_back(static_cast<Index>(mesh.positions.size())); }

Mesh read_binary(std::string_view bytes, const std::string& name) {
  if (bytes.size() < kHeaderSize) {
    fail("{}: the file is cut short, or is not STL: it ends within the header", name);
  }
  const std::size_t facets = load<std::uint32_t>(&bytes[80]);
  if (const std::size_t held = (bytes.size() - kHeaderSize) / kFacetSize; facets > held) {
    fail(
        "{}: the header claims {}, but the file holds {}; it is cut short, or is neither binary STL nor "
        "UTF-8 text",
        name, counted(facets, "triangle"), held);
  }
  if (3 * facets > kMaxCorners) fail("{}: the faces are past the limit of {} corners", name, kMaxCorners);
  Mesh mesh;
  mesh.positions.reserve(3 * facets);
  for (std::size_t f = 0; f < facets; ++f) {
    for (std::size_t k = 1; k <= 3; ++k) {
      const char* at = &bytes[kHeaderSize + f * kFacetSize + 12 * k];
      mesh.positions.push_back({load<float>(at), load<float>(at + 4), load<float>(at + 8)});
      if (!is_finite(mesh.positions.back())) {
        fail("{}: triangle {} has a NaN or infinite coordinate", name, f);
      }
    }
    end_face(mesh);
  }
  return mesh;
}

Mesh read_ascii(std::string_view text, const std::string& name) {
  Mesh mesh;
  Lines lines(text, name);
  Part part;
  bool in_solid = false;
  for (std::string_view line; lines.next(line);) {
    const std::string key = lower_case(take_word(line));
    const std::size_t corners = mesh.positions.size() - mesh.face_offsets.back();
    if (key == "vertex") {
      if (mesh.positions.size() == kMaxCorners) {
        lines.error("the faces are past the limit of {} corners", kMaxCorners);
      }
      std::string_view numbers = lines.numbers(line);
      mesh.positions.push_back(lines.take_point(numbers));
    } else if (key == "endloop" ||
               (corners > 0 && (key == "endfacet" || key == "facet" || key == "endsolid"))) {
      if (corners < 3) lines.error("a facet needs at least three vertices");
      begin_part(mesh, part);
      end_face(mesh);
    }
    if (key == "solid") part.object = trimmed(line);
    const bool ends = key.starts_with("endsolid") || (key == "end" && lower_case(take_word(line)) == "solid");
    in_solid = (in_solid || key == "solid" || key == "vertex") && !ends;
  }
  if (in_solid) fail("{}: the file is cut short: it has no final 'endsolid'", name);
  mesh.positions.resize(mesh.face_offsets.back());
  return mesh;
}

void merge_corners(Mesh& mesh) {
  mesh.corners = equal_points(mesh.positions);
  Index count = 0;
  for (Index c = 0; c < mesh.corners.size(); ++c) {
    if (mesh.corners[c] == c) mesh.positions[count] = mesh.positions[c];
    mesh.corners[c] = mesh.corners[c] == c ? count++ : mesh.corners[mesh.corners[c]];
  }
  mesh.positions.resize(count);
  mesh.positions.shrink_to_fit();
}

}  // namespace

Mesh read_stl(const Path& path) {
  const std::string bytes = read_file(path);
  if (bytes.empty()) fail("{}: the file is empty", path.string());
  // Binary files may start with "solid" too; but their triangle count has a zero byte, and gives their size.
  const bool sized = bytes.size() >= kHeaderSize &&
                     bytes.size() == kHeaderSize + kFacetSize * load<std::uint32_t>(&bytes[80]);
  const std::string text = sized ? "" : decode_text(bytes, path.string());
  const std::string start = lower_case(std::string_view(text).substr(0, 1024));
  const bool ascii = start.find('\0') == std::string::npos && start.find("solid") != std::string::npos;
  Mesh mesh = ascii ? read_ascii(text, path.string()) : read_binary(bytes, path.string());
  merge_corners(mesh);
  return mesh;
}

}  // namespace pliant::io
