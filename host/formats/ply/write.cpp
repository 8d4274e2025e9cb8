// Binary little-endian PLY. No vertex is split: UVs that differ between a vertex's corners go on the faces.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>

#include "files/bytes.hpp"
#include "files/text.hpp"
#include "formats/corner_uv.hpp"
#include "formats/formats.hpp"
#include "formats/parts.hpp"
#include "mesh/appearance.hpp"
#include "mesh/normals.hpp"

namespace pliant::io {
namespace {

constexpr std::string_view kColorProperties =
    "property uchar red\nproperty uchar green\nproperty uchar blue\nproperty uchar alpha\n";

void append_color(std::string& bytes, const Color& color) {
  for (const float c : color) {
    append(bytes, static_cast<std::uint8_t>(std::lround(255 * std::clamp(c, 0.0F, 1.0F))));
  }
}

bool fits_float(double value) { return std::abs(value) < 1e38 && static_cast<float>(value) == value; }

class PlyEncoder final : public MeshEncoder {
 public:
  PlyEncoder(const Path& path, const Mesh& mesh)
      : mesh_(mesh), name_(path.string()), corner_of_(mesh.vertex_count(), kNoIndex) {
    for (Index c = 0; c < mesh.corners.size(); ++c) {
      Index& first = corner_of_[mesh.corners[c]];
      if (first == kNoIndex) first = c;
      face_uvs_ = face_uvs_ || uv_of(mesh, first) != uv_of(mesh, c);
    }
    vertex_uvs_ = !mesh.corner_uvs.empty() && !face_uvs_;
    if (!mesh.corner_smoothing.empty()) {
      // Normals on vertices cannot show a hard edge.
      const std::vector<Index>& normal = normals_.emplace(mesh).of_corner();
      bool smooth = true;
      for (Index c = 0; c < mesh.corners.size(); ++c) {
        smooth = smooth && normal[c] == normal[corner_of_[mesh.corners[c]]];
      }
      if (!smooth) normals_.reset();
    }
    if (mesh.appearance && mesh.appearance->only_textures) name_textures(*mesh.appearance, path);
    encode_faces();
  }

  void write(std::span<const Vec3> positions, OutputFile& file) const override {
    const bool narrow = std::all_of(positions.begin(), positions.end(), [](const Vec3& p) {
      return fits_float(p.x) && fits_float(p.y) && fits_float(p.z);
    });
    std::string bytes = fmt::format(
        "ply\nformat binary_little_endian 1.0\n{0}element vertex {1}\nproperty {2} x\nproperty {2} "
        "y\nproperty {2} z\n",
        comments_, positions.size(), narrow ? "float" : "double");
    if (normals_) bytes += "property float nx\nproperty float ny\nproperty float nz\n";
    if (vertex_uvs_) bytes += "property float s\nproperty float t\n";
    if (!mesh_.colors.empty()) bytes += kColorProperties;
    bytes += face_header_ + "end_header\n";

    const std::vector<Vec3> normals = normals_ ? normals_->compute(positions) : std::vector<Vec3>();
    for (std::size_t v = 0; v < positions.size(); ++v) {
      for (int axis = 0; axis < 3; ++axis) {
        narrow ? append(bytes, static_cast<float>(positions[v][axis])) : append(bytes, positions[v][axis]);
      }
      if (normals_) {
        const Vec3 normal =
            corner_of_[v] == kNoIndex ? Vec3{0, 0, 1} : normals[normals_->of_corner()[corner_of_[v]]];
        for (int axis = 0; axis < 3; ++axis) append(bytes, static_cast<float>(normal[axis]));
      }
      if (vertex_uvs_) append_uv(bytes, corner_of_[v]);
      if (!mesh_.colors.empty()) append_color(bytes, mesh_.colors[v]);
    }
    file.write(bytes);
    file.write(faces_);
  }

  [[nodiscard]] Notes notes() const override {
    Notes notes;
    const auto is_lost = [&](const Part& part) {
      return !part.object.empty() || !part.group.empty() || texture_of(part) < 0;
    };
    if (std::any_of(mesh_.parts.begin(), mesh_.parts.end(), is_lost)) {
      notes.push_back(remark(name_ + ": PLY has no place for groups or materials; OBJ and GLB have"));
    }
    if (!mesh_.extra_uvs.empty()) {
      notes.emplace_back(name_ + ": PLY has no place for a second UV set; GLB has");
    }
    return notes;
  }

 private:
  /// The files stay where they are, and are named as seen from the output's folder.
  void name_textures(const Appearance& appearance, const Path& path) {
    for (std::size_t t = 0; t < appearance.images.size(); ++t) {
      const Path& file = appearance.images[t].file;
      std::error_code error;
      const Path name =
          std::filesystem::exists(file, error)
              ? std::filesystem::proximate(file, std::filesystem::absolute(path).parent_path(), error)
              : file.filename();
      comments_ += fmt::format("comment TextureFile {}\n", one_line(name.generic_string()));
      textures_.emplace(appearance.material_names[t], static_cast<std::int32_t>(t));
    }
  }

  [[nodiscard]] std::int32_t texture_of(const Part& part) const {
    const auto found = textures_.find(part.material);
    return found == textures_.end() ? -1 : found->second;
  }

  /// Each face's texture; nothing if all have the first, or there is none.
  [[nodiscard]] std::vector<std::int32_t> face_textures() const {
    std::vector<std::int32_t> numbers;
    if (textures_.empty()) return numbers;
    for_each_part(
        mesh_, [&](const Part& part, std::size_t end_face) { numbers.resize(end_face, texture_of(part)); });
    if (std::all_of(numbers.begin(), numbers.end(), [](std::int32_t t) { return t == 0; })) numbers.clear();
    return numbers;
  }

  void append_uv(std::string& bytes, Index corner) const {
    for (const double value : uv_of(mesh_, corner)) append(bytes, to_float32(value, name_));
  }

  void encode_faces() {
    std::size_t longest = 0;
    for (std::size_t f = 0; f < mesh_.face_count(); ++f) longest = std::max(longest, mesh_.face(f).size());
    const bool short_lists = longest * (face_uvs_ ? 2 : 1) <= 255;
    const auto append_length = [&](std::size_t length) {
      short_lists ? append(faces_, static_cast<std::uint8_t>(length))
                  : append(faces_, static_cast<std::uint32_t>(length));
    };
    const std::string_view length_type = short_lists ? "uchar" : "uint";
    face_header_ = fmt::format("element face {}\nproperty list {} int vertex_indices\n", mesh_.face_count(),
                               length_type);
    if (face_uvs_) face_header_ += fmt::format("property list {} float texcoord\n", length_type);
    const std::vector<std::int32_t> textures = face_textures();
    if (!textures.empty()) face_header_ += "property int texnumber\n";
    if (!mesh_.face_colors.empty()) face_header_ += kColorProperties;

    for (std::size_t f = 0; f < mesh_.face_count(); ++f) {
      append_length(mesh_.face(f).size());
      for (const Index v : mesh_.face(f)) append(faces_, v);
      if (face_uvs_) {
        append_length(2 * mesh_.face(f).size());
        for (Index c = mesh_.face_offsets[f]; c < mesh_.face_offsets[f + 1]; ++c) append_uv(faces_, c);
      }
      if (!textures.empty()) append(faces_, textures[f]);
      if (!mesh_.face_colors.empty()) append_color(faces_, mesh_.face_colors[f]);
    }
  }

  const Mesh& mesh_;
  std::string name_;
  /// Each vertex's first corner.
  std::vector<Index> corner_of_;
  std::optional<Normals> normals_;
  bool vertex_uvs_ = false;
  bool face_uvs_ = false;
  std::string comments_;
  /// By material.
  std::map<std::string, std::int32_t> textures_;
  std::string face_header_;
  std::string faces_;
};

}  // namespace

std::unique_ptr<MeshEncoder> ply_encoder(const Path& path, const Mesh& mesh) {
  return std::make_unique<PlyEncoder>(path, mesh);
}

}  // namespace pliant::io
