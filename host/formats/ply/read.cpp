// Stanford PLY: vertices, faces and triangle strips in any order, with colours, UVs and textures. Other
// elements and properties are skipped.

#include <algorithm>
#include <cmath>
#include <map>

#include "files/input_file.hpp"
#include "formats/formats.hpp"
#include "formats/obj/mtl.hpp"
#include "formats/parts.hpp"
#include "formats/ply/document.hpp"
#include "mesh/normals.hpp"

namespace pliant::io {
namespace {

using Column = std::optional<std::size_t>;

Column find(const ply::Element& element, bool list, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    for (std::size_t p = 0; p < element.properties.size(); ++p) {
      if (element.properties[p].name == name && element.properties[p].list.has_value() == list) return p;
    }
  }
  return {};
}

class PlyReader {
 public:
  explicit PlyReader(const Path& path) : document_(read_file(path), path.string()) {
    if (document_.textures().empty()) return;
    mesh_.appearance =
        std::make_shared<const Appearance>(texture_materials(path.parent_path(), document_.textures()));
  }

  Mesh read() && {
    const std::vector<ply::Element>& elements = document_.elements();
    const auto vertices =
        std::find_if(elements.begin(), elements.end(), [](const auto& e) { return e.name == "vertex"; });
    if (vertices == elements.end()) fail("{}: there is no vertex element", document_.name());
    if (vertices->count > kMaxVertices) {
      fail("{}: the vertices are past the limit of {}", document_.name(), kMaxVertices);
    }
    vertex_count_ = vertices->count;
    for (const ply::Element& element : elements) {
      if (&element == &*vertices) {
        read_vertices(element);
      } else if (element.name == "face" || element.name == "tristrips") {
        read_faces(element);
      } else {
        for (std::size_t i = 0; i < element.count; ++i) document_.read(element, values_);
      }
    }
    document_.check_end();
    finish();
    return std::move(mesh_);
  }

 private:
  using Channels = std::array<Column, 4>;

  static Channels channels(const ply::Element& e) {
    return {find(e, false, {"red", "diffuse_red", "r"}), find(e, false, {"green", "diffuse_green", "g"}),
            find(e, false, {"blue", "diffuse_blue", "b"}), find(e, false, {"alpha", "diffuse_alpha", "a"})};
  }

  [[nodiscard]] Color color(const ply::Element& element, const Channels& columns) const {
    Color result = kWhite;
    for (std::size_t k = 0; k < 4; ++k) {
      const Column column = columns[k];
      if (!column) continue;
      const ply::Type type = element.properties[*column].type;
      const double full = type >= ply::Type::kFloat32 ? 1 : type == ply::Type::kUint16 ? 65535 : 255;
      if (!std::isfinite(values_[*column][0])) fail("{}: a colour is NaN or infinite", document_.place());
      result[k] = to_channel(values_[*column][0] / full);
    }
    return result;
  }

  void read_vertices(const ply::Element& e) {
    const Column x = find(e, false, {"x"});
    const Column y = find(e, false, {"y"});
    const Column z = find(e, false, {"z"});
    if (!x || !y || !z) fail("{}: the vertices need the properties x, y and z", document_.name());
    const Column nx = find(e, false, {"nx"});
    const Column ny = find(e, false, {"ny"});
    const Column nz = find(e, false, {"nz"});
    const Column u = find(e, false, {"s", "u", "texture_u", "texture_s"});
    const Column v = find(e, false, {"t", "v", "texture_v", "texture_t"});
    const Channels colors = channels(e);
    mesh_.positions.reserve(e.count);
    for (std::size_t i = 0; i < e.count; ++i) {
      document_.read(e, values_);
      mesh_.positions.push_back({values_[*x][0], values_[*y][0], values_[*z][0]});
      if (!is_finite(mesh_.positions.back())) fail("{}: vertex {} is NaN or infinite", document_.place(), i);
      if (nx && ny && nz) {
        labels_.push_back(smoothing_label({values_[*nx][0], values_[*ny][0], values_[*nz][0]}));
      }
      if (u && v) vertex_uvs_.push_back({values_[*u][0], values_[*v][0]});
      if (colors[0] && colors[1] && colors[2]) mesh_.colors.push_back(color(e, colors));
    }
  }

  void read_faces(const ply::Element& e) {
    const Column indices = find(e, true, {"vertex_indices", "vertex_index"});
    if (!indices && e.count > 0) fail("{}: the faces need the list vertex_indices", document_.name());
    const Column texcoord = find(e, true, {"texcoord"});
    const Column texture = find(e, false, {"texnumber"});
    const Channels colors = channels(e);
    for (std::size_t i = 0; indices && i < e.count; ++i) {
      document_.read(e, values_);
      if (e.name == "tristrips") {
        add_strips(values_[*indices]);
        continue;
      }
      corners_.clear();
      for (const double v : values_[*indices]) corners_.push_back(vertex(v));
      if (corners_.size() < 3) fail("{}: face {} has fewer than three corners", document_.place(), i);
      if (texcoord && values_[*texcoord].size() == 2 * corners_.size()) add_corner_uvs(values_[*texcoord]);
      use_texture(texture ? values_[*texture][0] : 0);
      mesh_.add_face(corners_);
      if (colors[0] && colors[1] && colors[2]) {
        mesh_.face_colors.resize(mesh_.face_count(), kWhite);
        mesh_.face_colors.back() = color(e, colors);
      }
    }
  }

  /// For the next face. MeshLab gives −1 to one that has none.
  void use_texture(double number) {
    if (!mesh_.appearance || std::exchange(texture_, number) == number) return;
    const std::vector<std::string>& names = mesh_.appearance->material_names;
    const bool known = number >= 0 && number < static_cast<double>(names.size());
    begin_part(mesh_, {.material = known ? names[static_cast<std::size_t>(number)] : ""});
  }

  [[nodiscard]] Index vertex(double index) const {
    if (!(index >= 0 && index < static_cast<double>(vertex_count_)) || index != std::trunc(index)) {
      fail("{}: a face uses vertex {}, but there are {}, numbered from 0", document_.place(), index,
           vertex_count_);
    }
    return static_cast<Index>(index);
  }

  /// −1 starts a new strip, and a repeated vertex only joins two.
  void add_strips(std::span<const double> indices) {
    std::size_t length = 0;
    for (std::size_t k = 0; k < indices.size(); ++k) {
      length = indices[k] == -1 ? 0 : length + 1;
      if (length < 3) continue;
      Triangle t{vertex(indices[k - 2]), vertex(indices[k - 1]), vertex(indices[k])};
      if (length % 2 == 0) std::swap(t[0], t[1]);
      if (t[0] == t[1] || t[1] == t[2] || t[0] == t[2]) continue;
      use_texture(0);
      mesh_.add_face(t);
    }
  }

  /// MeshLab's UVs for each corner. Equal ones are shared, which is what joins a UV island.
  void add_corner_uvs(std::span<const double> values) {
    mesh_.corner_uvs.resize(mesh_.corners.size(), kNoIndex);
    for (std::size_t k = 0; k < values.size(); k += 2) {
      const Uv uv{values[k], values[k + 1]};
      if (!std::isfinite(uv[0] + uv[1])) {
        fail("{}: a texture coordinate is NaN or infinite", document_.place());
      }
      const auto [entry, added] = uv_index_.try_emplace(uv, static_cast<Index>(mesh_.uvs.size()));
      if (added) mesh_.uvs.push_back(uv);
      mesh_.corner_uvs.push_back(entry->second);
    }
  }

  void finish() {
    mesh_.notes = document_.notes();
    if (!mesh_.uvs.empty()) {
      mesh_.corner_uvs.resize(mesh_.corners.size(), kNoIndex);
    } else if (!vertex_uvs_.empty()) {
      mesh_.uvs = std::move(vertex_uvs_);
      mesh_.corner_uvs = mesh_.corners;
    }
    for (std::size_t c = 0; !labels_.empty() && c < mesh_.corners.size(); ++c) {
      mesh_.corner_smoothing.push_back(labels_[mesh_.corners[c]]);
    }
    normalize_colors(mesh_.colors);
    if (!mesh_.face_colors.empty()) mesh_.face_colors.resize(mesh_.face_count(), kWhite);
  }

  ply::Document document_;
  Mesh mesh_;
  std::size_t vertex_count_ = 0;
  std::optional<double> texture_;
  std::vector<std::vector<double>> values_;
  std::vector<Index> corners_;
  std::vector<Index> labels_;
  std::vector<Uv> vertex_uvs_;
  std::map<Uv, Index> uv_index_;
};

}  // namespace

Mesh read_ply(const Path& path) { return PlyReader(path).read(); }

}  // namespace pliant::io
