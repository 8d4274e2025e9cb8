#include "studio/looks.hpp"

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "formats/palette.hpp"
#include "mesh/triangulate.hpp"
#include "mesh/weld.hpp"

namespace pliant::studio {
namespace {

/// Whichever of objects, groups and materials tell the most parts apart.
std::string Part::* finest_names(const Mesh& mesh) {
  return std::ranges::max({&Part::object, &Part::group, &Part::material}, {}, [&](std::string Part::* name) {
    std::set<std::string_view> names;
    for (const Part& part : mesh.parts) names.insert(part.*name);
    return names.size();
  });
}

void add_runs(const Mesh& mesh, const io::Palette& palette, Answer& answer) {
  const std::vector<Part> parts = mesh.parts.empty() ? std::vector<Part>(1) : mesh.parts;
  const auto name = finest_names(mesh);
  std::vector<const io::Palette::Texture*> textures;
  answer.json["runs"] = jobs::Json::array();
  for (std::size_t p = 0; p < parts.size(); ++p) {
    const std::size_t first = parts[p].first_face;
    const std::size_t end = p + 1 < parts.size() ? parts[p + 1].first_face : mesh.face_count();
    if (first == end) continue;
    jobs::Json run{
        {"part", parts[p].*name}, {"first", first_triangle(mesh, first)}, {"end", first_triangle(mesh, end)}};
    if (const std::optional<double> opacity = palette.opacity(first)) run["opacity"] = *opacity;
    if (const io::Palette::Texture* const texture = palette.texture(first)) {
      const auto number = static_cast<std::size_t>(std::ranges::find(textures, texture) - textures.begin());
      const std::string array = fmt::format("texture{}", number);
      run["texture"] = array;
      if (number == textures.size()) {
        answer.add<char>(array.c_str(), "Uint8Array", textures.emplace_back(texture)->file);
      }
    }
    answer.json["runs"].push_back(std::move(run));
  }
}

void add_corners(const Mesh& mesh, const io::Palette& palette, Answer& answer) {
  constexpr Vec3 kPlain{0.6, 0.6, 0.6};
  const std::vector<Triangle> triangles = triangulate_corners(mesh);
  std::vector<Index> vertices;
  std::vector<std::uint8_t> tints;
  std::vector<float> uvs;
  for (std::size_t face = 0; face < mesh.face_count(); ++face) {
    const bool has_texture = palette.texture(face) != nullptr;
    for (std::size_t t = first_triangle(mesh, face); t < first_triangle(mesh, face + 1); ++t) {
      for (const Index corner : triangles[t]) {
        vertices.push_back(mesh.corners[corner]);
        const Vec3 tint = palette.tint(face, corner, kPlain);
        for (int k = 0; k < 3; ++k) {
          tints.push_back(static_cast<std::uint8_t>(std::lround(255 * io::to_encoded(tint[k]))));
        }
        for (const double along : has_texture ? palette.uv(face, corner) : Uv{}) {
          uvs.push_back(static_cast<float>(along));
        }
      }
    }
  }
  answer.add<Index>("triangles", "Uint32Array", vertices);
  answer.add<std::uint8_t>("tints", "Uint8Array", tints);
  answer.add<float>("uvs", "Float32Array", uvs);
}

}  // namespace

void add_looks(const Mesh& mesh, Answer& answer) {
  if (mesh.vertex_count() > kMostPoints) {
    fail("{}: it is past the studio's limit of {} vertices", mesh.name, kMostPoints);
  }
  Notes notes;
  const io::Palette palette(mesh, notes);
  answer.add<Vec3>("positions", "Float64Array", mesh.positions);
  answer.add<Index>("twins", "Uint32Array", equal_points(mesh.positions));
  add_corners(mesh, palette, answer);
  add_runs(mesh, palette, answer);
  answer.json["unshown"] = std::vector<std::string>(notes.begin(), notes.end());
  answer.note(mesh.notes);
}

}  // namespace pliant::studio
