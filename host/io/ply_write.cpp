// Binary little-endian PLY. No vertex is split: UVs that differ between a vertex's corners go on the faces.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "io/bytes.hpp"
#include "io/corner_uv.hpp"
#include "io/formats.hpp"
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
    encode_faces();
  }

  void write(std::span<const Vec3> positions, OutputFile& file) const override {
    const bool narrow = std::all_of(positions.begin(), positions.end(), [](const Vec3& p) {
      return fits_float(p.x) && fits_float(p.y) && fits_float(p.z);
    });
    std::string bytes = fmt::format(
        "ply\nformat binary_little_endian 1.0\nelement vertex {0}\nproperty {1} x\nproperty {1} y\nproperty "
        "{1} z\n",
        positions.size(), narrow ? "float" : "double");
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
    if (!mesh_.parts.empty()) {
      notes.push_back(name_ + ": PLY has no place for groups or materials; OBJ and GLB have");
    }
    if (!mesh_.extra_uvs.empty()) notes.push_back(name_ + ": PLY has no place for a second UV set; GLB has");
    return notes;
  }

 private:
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
    if (!mesh_.face_colors.empty()) face_header_ += kColorProperties;

    for (std::size_t f = 0; f < mesh_.face_count(); ++f) {
      append_length(mesh_.face(f).size());
      for (const Index v : mesh_.face(f)) append(faces_, v);
      if (face_uvs_) {
        append_length(2 * mesh_.face(f).size());
        for (Index c = mesh_.face_offsets[f]; c < mesh_.face_offsets[f + 1]; ++c) append_uv(faces_, c);
      }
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
  std::string face_header_;
  std::string faces_;
};

}  // namespace

std::unique_ptr<MeshEncoder> ply_encoder(const Path& path, const Mesh& mesh) {
  return std::make_unique<PlyEncoder>(path, mesh);
}

}  // namespace pliant::io
